"""List the cells and nuclei of a mask, with their measurements."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from morphotex.pixels import Region, foreground
from morphotex.segmentation.measures import COLOURS, MEASURES, measure
from morphotex.segmentation.outline import Box, objects, on_border

FIELDS = ("object", "kind", "row", "column", "on_border", *MEASURES, *COLOURS)


def inventory(image: np.ndarray, mask: np.ndarray, nuclear: bool) -> Iterator[dict[str, Any]]:
    """Yield a record for each object or cell, largest first, each followed by those of its nuclei."""
    for number, (box, cell) in enumerate(objects(foreground(mask)), start=1):
        yield {"object": number, "kind": "cell" if nuclear else "object"} | _record(image, box, cell)
        for inner, nucleus in objects(cell & (mask[box] == Region.NUCLEUS)):
            rows, columns = (
                slice(a.start + b.start, a.start + b.stop) for a, b in zip(box, inner, strict=True)
            )
            yield {"object": number, "kind": "nucleus"} | _record(image, (rows, columns), nucleus)


def _record(image: np.ndarray, box: Box, shape: np.ndarray) -> dict[str, Any]:
    row, column = np.argwhere(shape).mean(axis=0) + np.array([box[0].start, box[1].start])
    place = {"row": float(row), "column": float(column), "on_border": on_border(box, image.shape)}
    return place | {name: value for name, value in measure(shape, image[box]).items() if name in FIELDS[5:]}
