"""The blocks, by name, and the descriptor that joins them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.intensity import Intensity
from morphotex.descriptors.standard import colours, covariances, layout, objects, textures
from morphotex.descriptors.standard.scale_space import Block, ScaleSpace
from morphotex.errors import ConfigError

BlockName = Literal[
    "colour",
    "palette",
    "texture",
    "patches",
    "motifs",
    "contours",
    "filters",
    "centre",
    "foreground",
    "radial",
    "gradients",
    "size",
    "shape",
    "regions",
]

BLOCKS: dict[BlockName, Block] = {
    "colour": colours.COLOUR,
    "palette": colours.PALETTE,
    "texture": textures.TEXTURE,
    "patches": textures.PATCHES,
    "motifs": textures.MOTIFS,
    "contours": textures.CONTOURS,
    "filters": covariances.FILTERS,
    "centre": covariances.CENTRE,
    "foreground": covariances.FOREGROUND,
    "radial": layout.RADIAL,
    "gradients": layout.GRADIENTS,
    "size": objects.SIZE,
    "shape": objects.SHAPE,
    "regions": objects.REGIONS,
}
_OF_MASK, _OF_COLOUR = ("size", "shape"), ("colour", "palette")
#: A kernel learner holds a matrix for each block, so the channels of a multiplexed image get fewer.
_MANY_CHANNELS, _FOR_MANY_CHANNELS = 8, {"texture", "filters"}


@cache
def _columns(name: BlockName) -> Columns:
    return block(name, BLOCKS[name].kind, BLOCKS[name].names())


@dataclass(eq=False, repr=False)
class Standard(Descriptor):
    """Named blocks of colour, texture, structure and shape, for grey or colour images of any size.

    The blocks ignore different things, such as scale, turning or contrast. A kernel learner, which weighs
    blocks, finds out from the labels which of those matter. docs/default.md describes each.

    Parameters
    ----------
    blocks : "all", a block's name, or a list of them
        "all" holds "size", "shape" and "regions" only with ``masks``.
    size : int
        A larger image is first shrunk, so that its longer side has this many pixels.
    masks : bool
        Whether every image comes with a mask. All blocks then look at the neighbourhood of its objects.
        A pipeline sets this itself.
    """

    reach = "box"

    blocks: Literal["all"] | BlockName | Annotated[Sequence[BlockName], Field(min_length=1)] = "all"
    size: Annotated[int, Field(ge=32, le=2048)] = 256
    masks: bool = False

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        if self.masks and mask is None:
            raise ConfigError("This descriptor was made with masks=True, so give each image's mask.")
        chosen = self._chosen().values()
        space = ScaleSpace(image, mask if self.masks else None, self.size)
        return np.concatenate([each.measure(space).ravel() for each in chosen], dtype=np.float32)

    def columns(self) -> Columns:
        return [column for name in self._chosen() for column in _columns(name)]

    def for_channels(self, channels: Sequence[str]) -> list[Descriptor]:
        """The mask is measured once. Unless blocks were chosen, `Intensity` takes the place of colour."""
        names, is_default = list(self._chosen()), self.blocks == "all"
        of_mask = [name for name in names if name in _OF_MASK]
        each = [name for name in names if name not in of_mask and not (is_default and name in _OF_COLOUR)]
        if is_default and len(channels) > _MANY_CHANNELS:
            each = [name for name in each if name in _FOR_MANY_CHANNELS]
        return [
            *(Descriptor.for_channels(replace(self, blocks=each), channels) if each else ()),
            *([replace(self, blocks=of_mask)] if of_mask else ()),
            *([Intensity(tuple(channels))] if is_default else ()),
        ]

    def in_millimetres(self, features: np.ndarray, pixel_size: float) -> np.ndarray:
        powers = [objects.POWERS.get(name, np.zeros(len(_columns(name)))) for name in self._chosen()]
        # Zero stands for an object that is not there.
        return np.where(features == 0, 0, features + np.concatenate(powers) * np.log(pixel_size))

    def _chosen(self) -> dict[BlockName, Block]:
        usable = {name: each for name, each in BLOCKS.items() if self.masks or not each.reads_mask}
        if self.blocks == "all":
            return usable
        names = [self.blocks] if isinstance(self.blocks, str) else self.blocks
        for name in names:
            if name not in usable:
                raise ConfigError(
                    f"The block '{name}' measures masks. Give --masks, or a segmenter such as segment=otsu."
                )
        return {name: each for name, each in usable.items() if name in names}
