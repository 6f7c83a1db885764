"""What DINOv2 sees at several depths."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import TYPE_CHECKING, Annotated, Literal, cast

import numpy as np
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.deep import Pretrained
from morphotex.descriptors.networks.base import Precision
from morphotex.descriptors.networks.hub import DINOV2_SMALL
from morphotex.descriptors.networks.loading import load_network
from morphotex.descriptors.support import neighbourhood

if TYPE_CHECKING:
    from morphotex.descriptors.networks.dinov2 import Dinov2

_LEVELS = 4
#: The deviation of the Gaussian that weighs the patches near the centre, in half-sides.
_CENTRE_SPREAD = 0.35
#: Each channel costs as much as an image, so of more than this only the nuclear one is described.
_MOST_CHANNELS = 8


@dataclass(eq=False, repr=False)
class DeepLayers(Pretrained):
    """Statistics of DINOv2's tokens at four evenly spaced depths, averaged over the image and its mirror.

    Early layers hold texture and late ones objects, so each depth is given as blocks for a kernel learner to
    weigh: ``layer<depth>`` has the class token and the patches' mean and deviation, and
    ``layer<depth>_centre`` their mean near the centre. With a mask, it sees the box round the objects.

    Parameters
    ----------
    model, size, device, precision
        See `DeepEmbedding`. The model must be a DINOv2.
    mirror : bool
        Without the mirror image it takes half the time, and tells left from right.
    dimensions : {2, 3}
        With 3 the picture is a volume's three planes, which are averaged. A pipeline sets this itself.
    """

    reach = "box"

    model: str = DINOV2_SMALL
    size: Annotated[int, Field(ge=28, le=1024)] = 224
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Precision = "float32"
    mirror: bool = True
    dimensions: Literal[2, 3] = 2

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        if self.dimensions == 3:
            pictures = np.array_split(image, 3, axis=1)
        else:
            pictures = [image[window] if mask is not None and (window := neighbourhood(mask)) else image]
        views = [self._squashed(picture) for picture in pictures]
        views += [view[:, ::-1] for view in views if self.mirror]
        tokens = self.network().tokens(np.stack(views))
        patches = tokens[:, :, 1:]
        near_centre = _centre_weights(isqrt(patches.shape[2])) @ patches
        statistics = [tokens[:, :, 0], patches.mean(axis=2), patches.std(axis=2), near_centre]
        return np.concatenate(statistics, axis=2).mean(axis=1).ravel()

    def columns(self) -> Columns:
        units = range((network := self.network()).width // 2)
        whole = [f"{statistic}_{unit}" for statistic in ("class", "mean", "sd") for unit in units]
        blocks = {"": whole, "_centre": units}
        return [
            column
            for depth in network.depths
            for suffix, features in blocks.items()
            for column in block(f"layer{depth}{suffix}", "numeric", features)
        ]

    def for_channels(self, channels: Sequence[str]) -> Sequence[Descriptor]:
        return super().for_channels(channels) if len(channels) <= _MOST_CHANNELS else [self]

    def network(self) -> "Dinov2":
        return cast(
            "Dinov2", load_network(self.model, self.size, self.device, self.precision, levels=_LEVELS)
        )


def _centre_weights(side: int) -> np.ndarray:
    places = (2 * np.arange(side, dtype=np.float32) + 1) / side - 1
    along = np.exp(-0.5 * (places / _CENTRE_SPREAD) ** 2)
    return np.outer(along, along).ravel() / along.sum() ** 2
