"""Drawn fields of touching nuclei, with masks that number them, images of their classes, and slides.

The classes differ in size, elongation and stain, and overlap in each. Each slide has its own mix of them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from morphotex.data.samples.drawing import box_sum, ellipse, grain, png

NOTICE = (
    "These fields and slides are synthetic, drawn by a program to try Morphotex out. "
    "A score on them says nothing about real cells."
)

_SHAPE = (96, 96)
_SLIDES, _FIELDS_A_SLIDE = 10, 2
_STROMA = (228, 196, 214)


class _Kind(NamedTuple):
    """``long`` and ``short`` are the ranges of the radii, with both ends."""

    long: tuple[int, int]
    short: tuple[int, int]
    colour: tuple[int, int, int]


#: In the class images they are 1, 2 and 3: lymphocytes, epithelial cells and fibroblasts.
_KINDS = (
    _Kind((4, 6), (4, 5), (74, 46, 122)),
    _Kind((6, 9), (5, 7), (128, 90, 164)),
    _Kind((7, 11), (3, 4), (104, 68, 142)),
)


def files() -> Iterator[tuple[str, bytes]]:
    """Yield each field in ``images``, ``masks`` and ``classes``, and ``fields.csv`` with its slide."""
    random, rows = np.random.RandomState(0), ["file,slide_id"]
    for slide in range(1, _SLIDES + 1):
        stain, mix = random.randint(-10, 11, 3), np.repeat(range(len(_KINDS)), random.randint(1, 6, 3))
        for field in range(1, _FIELDS_A_SLIDE + 1):
            name, (image, labels, classes) = f"slide{slide:02}_field{field}.png", _field(random, mix)
            rows.append(f"images/{name},slide{slide:02}")
            yield f"images/{name}", png(image + stain)
            yield f"masks/{name}", png(labels)
            yield f"classes/{name}", png(classes)
    yield "fields.csv", "\n".join([*rows, ""]).encode()


def _field(random: np.random.RandomState, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    image = np.full((*_SHAPE, 3), _STROMA, np.int64) + grain(random, _SHAPE, 7, 6)[..., None]
    labels, classes, centre = np.zeros(_SHAPE, np.int64), np.zeros(_SHAPE, np.int64), np.array(_SHAPE) // 2
    for number in range(1, random.randint(14, 32)):
        kind = _KINDS[code := mix[random.randint(len(mix))]]
        # Every third is put beside the one before, so that many touch.
        centre = (
            centre + random.randint(-11, 12, 2) if number % 3 == 0 else random.randint(4, _SHAPE[0] - 4, 2)
        )
        long, short = (int(random.randint(least, most + 1)) for least, most in (kind.long, kind.short))
        place, direction = (
            (int(centre[0]), int(centre[1])),
            (int(random.randint(-4, 5)), int(random.randint(1, 5))),
        )
        whole = ellipse(_SHAPE, place, (long, short), direction)
        free, core = whole & (labels == 0), ellipse(_SHAPE, place, (long - 1, short - 1), direction)
        if 10 * free.sum() < 9 * whole.sum() or free.sum() < 30:
            continue
        labels[free], classes[free] = number, code + 1
        image[free] = np.add(kind.colour, random.randint(-16, 17))
        image[free & ~core] += 24
    image = box_sum(np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge"), 2)[1:-1, 1:-1] // 4
    return image + grain(random, _SHAPE, 2, 5)[..., None], labels, classes
