"""Predictions as the service sends them."""

import base64
import json
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, Literal

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import Receive, Scope, Send

from morphotex.errors import ImageError
from morphotex.io.image_ref import ImageRef
from morphotex.io.masks import encode_mask
from morphotex.model.cases import Case, deciding_image
from morphotex.model.model import Model
from morphotex.model.prediction import Prediction
from morphotex.report.pictures import picture_uri
from morphotex.serve.spool import Spool
from morphotex.writing import plain

_PICTURE_SIDE = 512


class Version(BaseModel):
    """The model version that answered."""

    name: str
    version: int


class Answer(BaseModel):
    """The answer for one image, case or row. A rule model adds ``rule``, and a detector ``boxes``."""

    model_config = ConfigDict(extra="allow")

    sample: str
    predicted: str | float | None
    probabilities: dict[str, float]
    status: Literal["ok", "unfamiliar", "error"]
    message: str | None
    low: str | float | None = Field(None, description="For a number or grade: its interval's low end.")
    high: str | float | None = Field(None, description="That prediction interval's high end.")
    coverage: float | None = Field(None, description="The share of true values that such intervals hold.")
    threshold: float | None = Field(
        None, description="From a classifier: the threshold that decided, if the most probable class did not."
    )
    decision: str | None = Field(None, description="How that threshold decided, in words.")
    images: int | None = Field(None, description="For a case: how many images were read.")
    deciding_images: list[dict[str, Any]] | None = Field(
        None, description="For a case: the `image` and `effect` of those that mattered most."
    )
    mask: str | None = Field(None, description="From a segmenter: a PNG file in base64.")
    counts: dict[str, int] | None = Field(None, description="From task=instances: each class's count.")
    shares: dict[str, float | None] | None = Field(None, description="Each class's share of those objects.")
    objects: list[dict[str, Any]] | int | None = Field(
        None, description="An image's objects, each with its class and box; from task=segment, their number."
    )
    labels: str | None = Field(None, description="A TIFF file in base64 that numbers those objects.")
    by_image: list[dict[str, Any]] | None = Field(None, description="For a case's counts: each image's.")
    picture: str | None = Field(
        None, description="With ?pictures=true: the image and what was found, as a data URI."
    )


class Answers(BaseModel):
    """One answer for each input, in order."""

    model: Version
    predictions: list[Answer]


def image_answer(model: Model, name: str, ref: ImageRef, *, picture: bool) -> dict[str, Any]:
    """Answer for one image alone, on the calling thread."""
    return case_answer(model, model.lone_case(name, ref), picture=picture)


def case_answer(model: Model, case: Case, *, picture: bool) -> dict[str, Any]:
    """Answer on the calling thread. A case is pictured by the image that mattered most."""
    (prediction,) = model.predict_cases([case], workers=1)
    ref = deciding_image(case, prediction)
    answer = _with_files(prediction).to_dict()
    if picture:
        with suppress(ImageError):  # The answer already says why the image cannot be read.
            drawn = model.predictor.draw(ref.pixels(model.decoding), prediction)
            answer["picture"] = picture_uri(drawn, _PICTURE_SIDE)
    return answer


def _with_files(prediction: Prediction) -> Prediction:
    files = {
        "mask": prediction.label_map and encode_mask(prediction.label_map),
        "labels": prediction.label_file,
    }
    encoded = {name: base64.b64encode(content).decode() for name, content in files.items() if content}
    return replace(
        prediction, details=prediction.details | encoded, parts=tuple(map(_with_files, prediction.parts))
    )


def failure(name: str, message: str) -> dict[str, Any]:
    """Return the answer for an input that cannot be used."""
    return Prediction(name, status="error", message=message).to_dict()


class SpooledAnswers(Response):
    """`Answers`, written to a spool as they come, and sent as fast as the client reads them."""

    def __init__(self, version: dict[str, Any], spool: Spool) -> None:
        super().__init__(status_code=422)
        self._spool, self.count = spool, 0
        spool.write(b'{"model":%b,"predictions":[' % _encoded(version))

    def add(self, *answers: dict[str, Any]) -> None:
        self._spool.write((b"," if self.count else b"") + _encoded(list(answers))[1:-1])
        self.count += len(answers)
        if any(answer["status"] != "error" for answer in answers):
            self.status_code = 200

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self._spool) as spool:
            end = b"]}"
            headers = [
                (b"content-type", b"application/json"),
                (b"content-length", b"%d" % (spool.size + len(end))),
            ]
            await send({"type": "http.response.start", "status": self.status_code, "headers": headers})
            chunks = spool.chunks(0, spool.size)
            last = next(chunks)
            for chunk in chunks:
                await send({"type": "http.response.body", "body": last, "more_body": True})
                last = chunk
            await send({"type": "http.response.body", "body": last + end})


def _encoded(value: Any) -> bytes:
    return json.dumps(plain(value), separators=(",", ":")).encode()
