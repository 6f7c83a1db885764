"""Predictions as the service sends them."""

import base64
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from morphotex.errors import ImageError
from morphotex.io.image_ref import ImageRef
from morphotex.io.masks import encode_mask
from morphotex.model.model import Model
from morphotex.report.pictures import picture_uri

_PICTURE_SIDE = 512


class Version(BaseModel):
    """The model version that answered."""

    name: str
    version: int


class Answer(BaseModel):
    """The answer for one image or row. A rule model adds ``rule``, and a detector ``boxes``."""

    model_config = ConfigDict(extra="allow")

    sample: str
    predicted: str | None
    probabilities: dict[str, float]
    status: Literal["ok", "unfamiliar", "error"]
    message: str | None
    threshold: float | None = Field(
        None, description="From a classifier: the threshold that decided, if the most probable class did not."
    )
    decision: str | None = Field(None, description="How that threshold decided, in words.")
    mask: str | None = Field(None, description="From a segmenter: a PNG file in base64.")
    picture: str | None = Field(
        None, description="With ?pictures=true: the image and what was found, as a data URI."
    )


class Answers(BaseModel):
    """One answer for each input, in order."""

    model: Version
    predictions: list[Answer]


def image_answers(
    model: Model, images: list[tuple[str, ImageRef]], *, pictures: bool
) -> list[dict[str, Any]]:
    """Answer for each image, on the calling thread."""
    answers = []
    for (_, ref), prediction in zip(images, model.predict_images(images, workers=1), strict=True):
        answer = prediction.to_dict()
        if prediction.label_map:
            answer["mask"] = base64.b64encode(encode_mask(prediction.label_map)).decode()
        if pictures:
            with suppress(ImageError):  # The answer already says why the image cannot be read.
                drawn = model.predictor.draw(ref.pixels(model.decoding), prediction)
                answer["picture"] = picture_uri(drawn, _PICTURE_SIDE)
        answers.append(answer)
    return answers
