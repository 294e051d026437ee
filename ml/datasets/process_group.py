"""The processes that share one piece of training. `ml.training.processes` implements a group of several."""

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
    """A group of one process. In a larger group, every process must make the same calls in the same order."""

    rank = 0
    size = 1

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def combine(self, values: Array, how: Combination = "sum") -> Array:
        """Reduce `values` over all processes, element by element and in place (an all-reduce)."""
        return values

    def gather(self, value: Value) -> list[Value]:
        """Return every process's value, in order of rank (an all-gather)."""
        return [value]

    def wait(self) -> None:
        """Block until every process has reached this call (a barrier)."""
        self.gather(None)

    @contextmanager
    def folder(self, within: Path | None) -> Iterator[Path]:
        """Make a temporary folder that all of the processes share. The leader removes it."""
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
