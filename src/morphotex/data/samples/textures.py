"""Tiles of three photographs that scikit-image ships."""

from collections.abc import Iterator
from itertools import product

from morphotex.data.samples.drawing import png

NOTICE = (
    "These tiles are cut from one photograph a class: scikit-image's brick, grass and gravel (CC0). "
    "A score on them says nothing about other photographs."
)

_TILE = 64


def files() -> Iterator[tuple[str, bytes]]:
    """Yield ``<class>/<band>/<tile>.png``. The tiles of a horizontal band are one group."""
    from skimage import data

    for label, photograph in (("brick", data.brick()), ("grass", data.grass()), ("gravel", data.gravel())):
        for row, column in product(*(range(side // _TILE) for side in photograph.shape)):
            tile = photograph[row * _TILE : (row + 1) * _TILE, column * _TILE : (column + 1) * _TILE]
            yield f"{label}/{label}_band{row + 1}/tile{column + 1}.png", png(tile)
