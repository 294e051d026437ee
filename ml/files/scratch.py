"""Temporary folders for people's histories, which do not outlast a killed process for long.

A process holds a lock on its folder. The system frees the lock however the process ends, so a folder that is not
locked was left behind.
"""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

PREFIX = "cara-scratch-"


class Scratch:
    def __init__(self) -> None:
        remove_abandoned()
        while True:
            self.path = Path(tempfile.mkdtemp(prefix=PREFIX))
            # Until it is locked, another process may take the new folder for an abandoned one.
            with suppress(FileNotFoundError):
                lock = os.open(self.path, os.O_RDONLY)
                # Some network file systems cannot lock a folder. There, nobody else can remove it either.
                with suppress(OSError):
                    fcntl.flock(lock, fcntl.LOCK_EX)
                if self.path.exists():
                    break
                os.close(lock)
        self.close = weakref.finalize(self, _remove, self.path, lock)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def remove_abandoned() -> None:
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
            with suppress(OSError):
                lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
                finally:
                    os.close(lock)


def _remove(folder: Path, lock: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.close(lock)
