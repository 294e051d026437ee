"""The processes that share one piece of training. `ml.training.processes` has the form for more than one."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from ml.arrays import Array
from ml.errors import TrainingError

Value = TypeVar("Value")
Combination = Literal["sum", "min", "max"]


class ProcessGroup:
    """One process alone. In a larger group, all must make the same calls in the same order."""

    rank = 0
    size = 1

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def combine(self, values: Array, how: Combination = "sum") -> Array:
        """Element by element, and in place."""
        return values

    def gather(self, value: Value) -> list[Value]:
        """Everyone's, by rank."""
        return [value]

    def wait(self) -> None:
        self.gather(None)

    @contextmanager
    def folder(self, within: Path | None) -> Iterator[Path]:
        """A temporary folder that all of the processes see."""
        with ExitStack() as stack:
            name = ""
            if self.is_leader:
                made = tempfile.TemporaryDirectory(prefix="cara-", dir=within, ignore_cleanup_errors=True)
                name = stack.enter_context(made)
            folder = Path(self.gather(name)[0])
            if not all(self.gather(folder.is_dir())):
                raise TrainingError(f"not every host sees {folder.parent}: give --scratch a folder that they share")
            yield folder
            self.wait()


ALONE = ProcessGroup()
