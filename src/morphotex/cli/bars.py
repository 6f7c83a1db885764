"""Progress bars, with the time left, on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from morphotex.cli.output import note
from morphotex.progress import Advance, Progress, unwatched


class Bars(Progress):
    """Draws the outermost step. Into a file or a pipe it writes one line when the step ends."""

    def __init__(self) -> None:
        self._drawing = False

    def note(self, text: str) -> None:
        note(text)

    @contextmanager
    def step(self, label: str, total: int) -> Iterator[Advance]:
        if self._drawing:
            yield unwatched
            return
        bars = rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.MofNCompleteColumn(),
            rich.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            refresh_per_second=4,
            speed_estimate_period=600,
        )
        self._drawing = True
        try:
            with bars:
                task = bars.add_task(label, total=total)
                yield lambda done: bars.advance(task, done)
        finally:
            self._drawing = False
