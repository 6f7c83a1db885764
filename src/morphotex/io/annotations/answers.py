"""The boxes in Morphotex's own answers, as `predict` gives them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from morphotex.errors import InputError
from morphotex.io.annotations.entries import UNNAMED, Annotations, Shape


def are_answers(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and {"sample", "status"} <= first.keys()


def add_answers(annotations: Annotations, answers: Sequence[Mapping[str, Any]], file: Path) -> None:
    """Add the images that got an answer: a detector's ``boxes``, or the ``objects`` of ``task=instances``."""
    try:
        for answer in (image for each in answers for image in each.get("by_image", [each])):
            if isinstance(boxes := answer.get("boxes", answer.get("objects")), list):
                annotations.entry(str(answer["sample"]), file).shapes += (
                    Shape(
                        str(box.get("class", answer.get("predicted", UNNAMED))),
                        (float(box["top"]), float(box["left"]), float(box["bottom"]), float(box["right"])),
                        {"score": box.get("score", box.get("probability"))},
                    )
                    for box in boxes
                )
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(
            f"A box in '{file}' lacks a number for top, left, bottom or right. Give the file as `predict` "
            "wrote it."
        ) from None
