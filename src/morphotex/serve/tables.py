"""Answer for uploaded tables. Each has all the memory while it is read and scored."""

from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
from fastapi import HTTPException

from morphotex.columns import Columns
from morphotex.errors import InputError
from morphotex.io.tables.formats import TABLE_SUFFIXES
from morphotex.model.model import Model
from morphotex.serve.answers import SpooledAnswers, failure
from morphotex.serve.resources import Resources
from morphotex.serve.table_reader import Reading, TooLargeError
from morphotex.serve.uploads import JSON, Part, Upload
from morphotex.serve.workers import ALONE

#: The share of the memory that reading may take. Scoring has the rest.
_READING = 0.7


class TableResponder:
    """Making one warms the model and the reader, so that no client waits for them to load."""

    def __init__(self, model: Model, resources: Resources) -> None:
        self._model, self._resources, self._workers = model, resources, resources.workers
        self._selected = model.predictor.selected_features()
        self._workers.submit(ALONE, self._warm).result()

    async def answer(self, upload: Upload, answers: SpooledAnswers, *, pictures: bool) -> AsyncIterator[None]:
        """Add the answers for one file at each step."""
        if not upload.files:
            raise InputError("This model takes table rows: as JSON, as CSV, or as a multipart table file.")
        for part in upload.files:
            await self._workers.run(ALONE, partial(self._add, part, upload.media_type == JSON, answers))
            yield

    async def check(self) -> None:
        """Answer for a dummy row, or raise."""
        await self._workers.run(ALONE, self._warm)

    def _warm(self) -> None:
        self._resources.table_reader.wait()
        self._model.predict_rows(np.zeros((1, len(self._model.columns))))

    def _add(self, part: Part, is_json: bool, answers: SpooledAnswers) -> None:
        try:
            with within_limits(self._resources):
                rows = read_part(self._resources, part, self._model.columns, self._selected, is_json=is_json)
                if (count := answers.count + len(rows.ids)) > self._resources.limits.rows:
                    raise TooLargeError(f"There are {count:,} rows.")
        except InputError as error:
            if is_json:
                raise
            answers.add(failure(part.name, str(error)))
            return
        for prediction in self._model.predict_table(rows):
            answers.add(prediction.to_dict())


@contextmanager
def within_limits(resources: Resources) -> Iterator[None]:
    """Refuse the request if a table is too large."""
    try:
        yield
    except TooLargeError as error:
        advice = f"A request may hold {resources.limits.rows:,} rows. Send fewer rows or columns at a time."
        raise HTTPException(413, f"{error} {advice}") from None


def read_part(
    resources: Resources, part: Part, columns: Columns = (), selected: Collection[str] = (), *, is_json: bool
) -> Any:
    """Return an uploaded table's `Rows` for these ``columns``, or with none its `Sheet`."""
    suffix = PurePath(part.name).suffix.lower()
    suffix = ".json" if is_json else suffix if suffix in TABLE_SUFFIXES else ".csv"
    file, memory = resources.disk.folder / f"table{suffix}", int(_READING * resources.workers.memory)
    try:
        with file.open("wb") as copy:
            copy.writelines(part.chunks())
        read = resources.table_reader.read(Reading(file, part.encoding, columns, selected, memory))
        return read if columns else replace(read, name=part.name)
    except InputError as error:
        message = str(error).replace(file.name, part.name).replace("--encoding", "?encoding=")
        raise InputError(message) from None
    finally:
        file.unlink(missing_ok=True)
