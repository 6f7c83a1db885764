"""How long work tells its caller where it stands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


def unwatched(done: int) -> None:
    """Take a count that nobody displays."""


class Progress:
    """Shows nothing. The command line passes one that draws bars."""

    @contextmanager
    def step(self, label: str, total: int) -> Iterator[Advance]:
        """Give a function, safe to call from any thread, that counts more of ``total`` as done."""
        yield unwatched
