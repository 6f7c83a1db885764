"""Read a request's body as the inputs of a model."""

import json
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import HTTPException, Request

from morphotex.errors import InputError
from morphotex.io.image_ref import ImageRef
from morphotex.model.model import Model
from morphotex.model.prediction import Prediction
from morphotex.pixels import Box
from morphotex.serve.guard import Limits

_MOST_PARTS = 5000
_JSON = "application/json"


@dataclass
class Upload:
    """The parts of one request: (name, content) of each file, and the masks and regions that go with them."""

    media_type: str
    files: list[tuple[str, bytes]] = field(default_factory=list)
    masks: list[bytes] = field(default_factory=list)
    regions: list[str] = field(default_factory=list)

    @classmethod
    async def read(cls, request: Request, limits: Limits) -> "Upload":
        upload = cls(request.headers.get("content-type", "").partition(";")[0].strip().lower())
        if upload.media_type != "multipart/form-data":
            upload.files, upload.regions = (
                [("0", await request.body())],
                request.query_params.getlist("region"),
            )
            return upload
        async with request.form(max_files=_MOST_PARTS, max_fields=_MOST_PARTS) as form:
            for name, part in form.multi_items():
                if isinstance(part, str):
                    upload.regions += [part] if name == "region" else []
                elif name == "mask":
                    upload.masks.append(await part.read())
                else:
                    upload.files.append((part.filename or str(len(upload.files)), await part.read()))
        if len(upload.files) > limits.files:
            raise HTTPException(413, f"A request may hold {limits.files} files. Send them in several.")
        return upload

    def images(self) -> list[tuple[str, ImageRef]]:
        """Return the images."""
        if self.media_type == _JSON or not self.files:
            raise InputError(
                "This model takes images: one as the request's body, or several as multipart files."
            )
        for kind, given in (("mask", self.masks), ("region", self.regions)):
            if given and len(given) != len(self.files):
                raise InputError(
                    f"There are {len(self.files)} images and {len(given)} {kind}s. Give one for each."
                )
        return [
            (
                name,
                ImageRef(
                    content,
                    self.masks[n] if self.masks else None,
                    _box(self.regions[n]) if self.regions else None,
                ),
            )
            for n, (name, content) in enumerate(self.files)
        ]

    def row_predictions(self, model: Model, limits: Limits) -> list[Prediction]:
        """Return the answers for the rows of a JSON body or of table files."""
        if self.media_type == _JSON:
            return model.predict(_rows(self.files[0][1], limits.rows))
        if not self.files:
            raise InputError("This model takes table rows: as JSON, as CSV, or as a multipart table file.")
        predictions = []
        with TemporaryDirectory() as scratch:
            for name, content in self.files:
                suffix = PurePath(name).suffix
                file = Path(
                    scratch, f"table{suffix if suffix[1:].isalnum() and len(suffix) < 10 else '.csv'}"
                )
                file.write_bytes(content)
                try:
                    predictions += model.predict(file)
                except InputError as error:
                    predictions.append(
                        Prediction(name, status="error", message=str(error).replace(file.name, name))
                    )
        return predictions


def _box(text: str) -> Box:
    try:
        top, left, bottom, right = map(int, text.split(","))
    except ValueError:
        raise InputError(
            f"A region is four whole numbers, top,left,bottom,right, not '{text[:40]}'."
        ) from None
    return top, left, bottom, right


def _rows(body: bytes, most: int) -> list[dict[str, Any]]:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    rows = content.get("rows", [content]) if isinstance(content, dict) else content
    if isinstance(rows, list) and len(rows) > most:
        raise HTTPException(413, f"A request may hold {most} rows. Send them in several.")
    if not (isinstance(rows, list) and rows and all(map(_is_row, rows))):
        raise InputError(
            'Send {"rows": [{"column": value, ...}, ...]}, with numbers, text or null as values.'
        )
    return rows


def _is_row(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and bool(row)
        and not any(isinstance(cell, dict | list) for cell in row.values())
    )
