"""Predictions as the service sends them."""

import base64
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from morphotex.data.masks import encode_mask
from morphotex.errors import ImageError
from morphotex.model.model import Model
from morphotex.model.prediction import Prediction
from morphotex.model.source import Source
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
    mask: str | None = Field(None, description="From a segmenter: a PNG file in base64.")
    picture: str | None = Field(
        None, description="With ?pictures=true: the image and what was found, as a data URI."
    )


class Answers(BaseModel):
    """One answer for each input, in order."""

    model: Version
    predictions: list[Answer]


def image_answers(model: Model, sources: list[tuple[str, Source]], *, pictures: bool) -> list[dict[str, Any]]:
    """Answer for each image, on the calling thread."""
    answers = []
    for (_, source), prediction in zip(sources, model.predict_sources(sources, workers=1), strict=True):
        answer = prediction.to_dict()
        if prediction.mask is not None:
            mask = encode_mask(prediction.mask, nuclear="nuclei" in prediction.details)
            answer["mask"] = base64.b64encode(mask).decode()
        if pictures:
            with suppress(ImageError):  # The answer already says why the image cannot be read.
                answer["picture"] = picture_uri(
                    _marked(source.open(model.decoding)[0], prediction), _PICTURE_SIDE
                )
        answers.append(answer)
    return answers


def _marked(image: np.ndarray, prediction: Prediction) -> np.ndarray:
    if prediction.mask is not None:
        from morphotex.segmentation.overlay import overlay

        return overlay(image, prediction.mask)
    if boxes := prediction.details.get("boxes"):
        from morphotex.detection.drawing import draw_boxes
        from morphotex.model.detection import EDGES

        return draw_boxes(
            image, [[box[edge] for edge in EDGES] for box in boxes], [box["score"] for box in boxes]
        )
    return image
