"""A model's answer for one input."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from morphotex.image import LabelMap
from morphotex.io.images import decode_stored
from morphotex.writing import plain

_BY_CLASS = {"counts": "count", "shares": "share"}


@dataclass(frozen=True)
class Prediction:
    """The answer for one image or row.

    Attributes
    ----------
    predicted : str, float or None
        A class, a grade or a number.
    status : {"ok", "unfamiliar", "error"}
        "unfamiliar" when the input is unlike the training data, so that the answer should not be trusted.
    label_map : LabelMap or None
        From a segmenter, in the input's own size.
    details : dict
        What else this kind of model says, such as the deciding ``rule``, the ``boxes`` found, or the
        ``low`` and ``high`` ends of a prediction interval.
    remark : str
        The details in a few words, for a person.
    label_file : bytes or None
        The objects that were found, as a TIFF that numbers them. `mask` decodes it.
    parts : tuple of Prediction
        If a case's answer is a sum, that of each of its images.
    """

    sample: str = ""
    predicted: str | float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    status: Literal["ok", "unfamiliar", "error"] = "ok"
    message: str | None = None
    label_map: LabelMap | None = field(default=None, repr=False, compare=False)
    details: dict[str, Any] = field(default_factory=dict)
    remark: str = field(default="", repr=False)
    label_file: bytes | None = field(default=None, repr=False)
    parts: tuple["Prediction", ...] = field(default=(), repr=False)

    @property
    def mask(self) -> np.ndarray | None:
        """From a segmenter, `morphotex.pixels.Region` codes; from ``task=instances``, object numbers."""
        if self.label_file:
            return decode_stored(self.label_file).values.astype(np.int32)
        return self.label_map.array if self.label_map else None

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as ``--json`` prints it."""
        names = ("sample", "predicted", "probabilities", "status", "message")
        parts = {"by_image": [part.to_dict() for part in self.parts]} if self.parts else {}
        return {name: getattr(self, name) for name in names} | self.details | parts

    def to_row(self) -> dict[str, Any]:
        """Return the answer as a table's row: a column for each class, and other nested details as JSON."""
        probabilities = {f"p_{name}": probability for name, probability in self.probabilities.items()}
        details: dict[str, Any] = {}
        for name, value in self.details.items():
            if prefix := _BY_CLASS.get(name):
                details |= {f"{prefix}_{label}": number for label, number in value.items()}
            else:
                details[name] = json.dumps(plain(value)) if isinstance(value, list | dict) else value
        answer = {"sample": self.sample, "predicted": self.predicted} | probabilities
        return answer | {"status": self.status, "message": self.message} | details


def doubted(prediction: Prediction, why: str | None) -> Prediction:
    """Mark a prediction as unfamiliar if there is a reason to."""
    if why is None or prediction.status == "error":
        return prediction
    return replace(prediction, status="unfamiliar", message=" ".join(filter(None, (why, prediction.message))))
