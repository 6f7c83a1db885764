"""How long-running work reports its progress."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

Advance = Callable[[int], None]


def unwatched(done: int) -> None:
    """Ignore a count of finished steps."""


class Progress:
    """Shows nothing. The command line passes one that draws bars."""

    def note(self, text: str) -> None:
        """Tell the user something on the way."""

    @contextmanager
    def step(self, label: str, total: int) -> Iterator[Advance]:
        """Give a function, safe to call from any thread, that counts more of ``total`` as done."""
        yield unwatched


@contextmanager
def stopping(advance: Advance) -> Iterator[Advance]:
    """Give ``advance`` to threads. Once the block is left, as by Ctrl-C, each stops at its next step."""
    left = threading.Event()

    def watched(done: int) -> None:
        if left.is_set():
            raise CancelledError
        advance(done)

    try:
        yield watched
    finally:
        left.set()
