"""What a model answers once: an image, or a case's images, with the values of any columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from morphotex.data.options import DataOptions
from morphotex.io.image_ref import ImageRef
from morphotex.model.inputs import Named
from morphotex.model.prediction import Prediction, doubted

MOST_DECIDING = 3


class Case(NamedTuple):
    """``error`` says why it can get no answer, ``doubt`` why not to rely on one; ``note`` is the rest."""

    name: str
    images: Named
    covariates: np.ndarray | None = None
    error: str | None = None
    doubt: str | None = None
    note: str | None = None


def shared_doubt(doubts: Sequence[str | None]) -> str | None:
    """Return a doubt about half of a case's images or more. Among many, a few always stand out."""
    found = list(filter(None, doubts))
    if 2 * len(found) < len(doubts):
        return None
    return (
        found[0] if len(doubts) == 1 else f"{found[0]} That holds for {len(found)} of {len(doubts)} images."
    )


def with_deciding_images(
    answer: Prediction, case: Case, errors: Sequence[str | None], influences: Sequence[tuple[int, float]]
) -> Prediction:
    """Name the images that mattered most. One that is lacking might have been the one to show a sign."""
    names = [name for (name, _), error in zip(case.images, errors, strict=True) if not error]
    deciding = [
        {"image": names[n], "effect": None if np.isnan(e) else e} for n, e in influences[:MOST_DECIDING]
    ]
    remark = f"most by {deciding[0]['image']}, of {len(names)} images" if len(names) > 1 else None
    answer = replace(
        answer,
        details=answer.details | {"images": len(names), "deciding_images": deciding},
        remark="; ".join(filter(None, [answer.remark, remark])),
    )
    return _doubting_gaps(answer, case, errors)


def with_parts(answer: Prediction, case: Case, errors: Sequence[str | None]) -> Prediction:
    """Name the answers that a case's is the sum of. An image that stands alone just gets its own."""
    names = [name for (name, _), error in zip(case.images, errors, strict=True) if not error]
    parts = tuple(replace(part, sample=name) for part, name in zip(answer.parts, names, strict=True))
    return parts[0] if names == [case.name] else _doubting_gaps(replace(answer, parts=parts), case, errors)


def _doubting_gaps(answer: Prediction, case: Case, errors: Sequence[str | None]) -> Prediction:
    if failed := [
        f"'{name}': {error}" for (name, _), error in zip(case.images, errors, strict=True) if error
    ]:
        lost = f"Do not rely on this answer. It is without {len(failed)} of the case's images. {failed[0]}"
        answer = doubted(answer, lost)
    return doubted(answer, case.doubt)


def deciding_image(case: Case, answer: Prediction) -> ImageRef:
    """Return the image that mattered most to an answer, or else the first."""
    names = [each["image"] for each in answer.details.get("deciding_images", ())[:1]]
    names += [part.sample for part in answer.parts[:1]]
    return next((ref for name, ref in case.images if name in names), case.images[0][1])


def reading_options(options: DataOptions) -> dict[str, str]:
    """Return the options that new files are joined by: into images, and to their cases and columns."""
    kept = options.model_dump(include={"channel_pattern"}, exclude_none=True)
    if not (options.case or options.case_pattern or options.columns):
        return kept
    kept |= options.model_dump(include={"case", "case_pattern", "group_pattern", "key"}, exclude_none=True)
    return kept | ({"labels": options.labels.name} if options.labels else {})
