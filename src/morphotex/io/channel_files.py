"""The files of a field, one for each channel, to one image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from morphotex.errors import ImageError
from morphotex.image import RGB, Image
from morphotex.io.images import decode_image
from morphotex.io.limits import require_stack_within_limits

#: How far a tinted picture's bands may lie from one hue, as a share of their sum. JPEG adds a little.
_MOST_OFF_HUE = 0.04
_SAME_PLACE = 0.01


def decode_channels(names: Sequence[str], files: Sequence[bytes], axes: str = "") -> Image:
    """Return the image of which each file holds the channel with that name."""
    parts: list[Image] = []
    for name, file in zip(names, files, strict=True):
        try:
            parts.append(part := intensities(decode_image(file, axes=axes.replace("C", ""))))
        except ImageError as error:
            raise ImageError(f"The file of its channel {name} cannot be used. {error}") from error
        if part.shape != parts[0].shape:
            first, own = (" x ".join(map(str, each.shape[::-1])) for each in (parts[0], part))
            raise ImageError(
                f"Its channel {names[0]} is {first}, but {name} is {own}. Export all channels at one size."
            )
        if not on_one_grid([parts[0], part]):
            raise ImageError(
                f"Its channels {names[0]} and {name} lie on different grids. Resample them to one."
            )
        slices, rows, columns = (1, *part.shape)[-3:]
        require_stack_within_limits(slices, rows, columns, len(names))
    return Image.of_channels(names, parts)


def on_one_grid(images: Sequence[Image]) -> bool:
    places = [image.affine for image in images if image.affine is not None]
    is_one_place = all(np.allclose(places[0], place, atol=_SAME_PLACE) for place in places)
    return is_one_place and len({image.shape for image in images}) == 1


def intensities(image: Image) -> Image:
    """Return the one channel that an image holds, which an export may have tinted."""
    if not image.channels:
        return image
    if image.channels != RGB:
        if len(image.channels) > 1:
            raise ImageError(
                f"It holds {len(image.channels)} channels. If they are slices, set data.axes=ZYX."
            )
        return image.channel(image.channels[0])
    grey = image.array.max(axis=2)
    step = max(max(image.shape) // 256, 1)
    bands, level = image.array[::step, ::step].astype(float), grey[::step, ::step, None].astype(float)
    hue = bands.sum(axis=(0, 1)) / (level.sum() or 1)
    # A scale bar or a caption in another colour takes few pixels.
    off, total = np.abs(bands - level * hue).sum(axis=2), bands.sum(axis=2)
    if np.median(off) > _MOST_OFF_HUE * total.mean() or off.mean() > 5 * _MOST_OFF_HUE * total.mean():
        raise ImageError("It is a picture of several colours, and no single channel. Export it as grey.")
    return replace(image, array=grey, axes="YX", channels=())
