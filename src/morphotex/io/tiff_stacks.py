"""TIFFs that hold more than one grey or colour picture: channels, z-stacks, or both."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from math import prod
from typing import Any, NamedTuple

import numpy as np

from morphotex.channels import named_dna
from morphotex.errors import ImageError
from morphotex.image import Image
from morphotex.io import tiff, tiff_metadata
from morphotex.io.limits import MAX_PAGES, require_stack_within_limits
from morphotex.io.raster import Header, Raster

#: A stack that does not say what its pages are holds channels if it has no more than this.
MOST_UNSTATED_CHANNELS = 8
#: tifffile's letters: for channels, samples and wavelengths; and for axes of no stated meaning.
_CHANNELS, _UNSTATED = "CSE", "QI"


class _Stack(NamedTuple):
    """tifffile's ``series`` that make up the image. ``shape`` and ``axes`` are in the stored order."""

    series: list[Any]
    shape: tuple[int, ...]
    axes: str

    @property
    def page(self) -> Any:
        return self.series[0].keyframe

    def size(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    def upright(self, data: bytes) -> Raster:
        """Return the values as (rows, columns, channels, slices)."""
        for page in (page for series in self.series for page in series):
            if self.page.compression in tiff.JPEG:
                tiff.require_sound_segments(page.aspage(), data)
        arrays = [series.asarray(maxworkers=1) for series in self.series]
        absent = "".join(axis for axis in "CZ" if axis not in self.axes)
        values = (np.stack(arrays) if len(arrays) > 1 else arrays[0]).reshape(self.shape + (1,) * len(absent))
        values = values.transpose([(self.axes + absent).index(axis) for axis in "YXCZ"])
        return Raster(values, spacing=tiff_metadata.spacing(self.page)).upright(tiff.orientation(self.page))


def has_samples(data: bytes) -> bool:
    """Say whether each pixel has several values, which `tiff.read` may take for a colour."""
    with tiff.opened(data) as file:
        return bool(file.pages.first.samplesperpixel > 1)


def read_header(data: bytes) -> Header:
    with _opened(data, "") as stack:
        depth, slices = stack.page.dtype.itemsize, stack.size("Z")
        nbytes, orientation = prod(stack.shape) * depth, tiff.orientation(stack.page)
        return Header(stack.size("Y"), stack.size("X"), nbytes, orientation, depth, slices=slices)


def read(data: bytes, axes: str = "") -> Image:
    """Return the channels or the volume. ``axes`` replace what the file says, in the order of its array."""
    with _opened(data, axes) as stack:
        raster, page = stack.upright(data), stack.page
        names = tiff_metadata.channel_names(page, stack.size("C"), stack.size("Z"))
        step = tiff_metadata.slice_spacing(page)
        parts = []
        for values in raster.values.transpose(2, 3, 0, 1):
            # A channel's palette is its tint, so the indices are its intensities.
            flat = tiff.as_raster(page, values.reshape(-1, values.shape[2]), None)
            pixels = flat.pixels().reshape(values.shape)
            if "Z" in stack.axes:
                spacing = (step, *raster.spacing) if step and raster.spacing else None
                parts.append(Image.of_volume(pixels, spacing))
            else:
                parts.append(Image.of(pixels[0], raster.spacing, missing=flat.missing))
    return Image.of_channels(names, parts) if "C" in stack.axes else parts[0]


def read_labels(data: bytes, axes: str = "") -> np.ndarray:
    """Return the stored values of a z-stack's mask, whatever it calls its pages. ``axes`` are the image's."""
    with _opened(data, axes.replace("C", "") or "ZYX", is_mask=True) as stack:
        return stack.upright(data).values[:, :, 0].transpose(2, 0, 1)


@contextmanager
def _opened(data: bytes, stated: str, *, is_mask: bool = False) -> Iterator[_Stack]:
    with tiff.opened(data) as file:
        series = _series(file)
        first = series[0]
        sizes = zip((len(series), *first.shape), "I" + first.axes, strict=True)
        shape, stored = zip(*((n, axis) for n, axis in sizes if n > 1 or axis in "YX"), strict=True)
        tiff.require_plain_samples(first.keyframe)
        if stated and len(stated) != len(shape):
            cause = "a z-stack's mask has a page for each slice" if is_mask else f"data.axes is {stated}"
            raise ImageError(f"The TIFF holds an array of {_listed(shape)}, but {cause}.")
        stack = _Stack(series, shape, stated or _axes(shape, "".join(stored), first.keyframe))
        require_stack_within_limits(*map(stack.size, "ZYXC"))
        yield stack


def _series(file: Any) -> list[Any]:
    """Return the one series that is the image, or the single pages that a program wrote one by one."""
    # tifffile would follow pages that are linked in a loop for ever, and make a list of any stated length.
    offsets = [page.offset for page in islice(file.pages, MAX_PAGES + 1)]
    if len(set(offsets)) < len(offsets):
        raise EOFError("its pages are linked in a loop")
    if max(len(offsets), tiff_metadata.stated_planes(file)) > MAX_PAGES:
        raise ImageError(f"The TIFF has more than {MAX_PAGES:,} pages. Export one field at one time point.")
    tiff.require_last_page(file)
    # An OME header also lists the planes that lie in other files.
    whole = [series for series in file.series if all(page is not None for page in series)]
    series = [each for each in whole if not (each.keyframe.is_reduced or each.keyframe.is_mask)]
    if not series or (file.is_imagej and not file.is_ome and series[0].kind != "imagej"):
        raise ImageError(
            "The TIFF lacks planes that its header lists: it is cut short, or they are in other files. "
            "Export the whole image as one file."
        )
    one_page = series[0].keyframe.shape, series[0].dtype
    if len(series) > 1 and (file.is_ome or any((each.shape, each.dtype) != one_page for each in series)):
        raise ImageError(
            f"The TIFF holds {len(series)} separate images, and a sample is one. Export each as a file."
        )
    return series


def _axes(shape: tuple[int, ...], stored: str, page: Any) -> str:
    """Return tifffile's axes as Z, Y, X and C, with the likeliest meaning for those that have none."""
    # tifffile takes the last two axes of an array for its pages, even if the channels come last.
    if stored in ("QYX", "QQYX") and shape[-1] <= MOST_UNSTATED_CHANNELS < min(shape[-3:-1]):
        stored = "ZYXC"[-len(shape) :]
    if (
        stored == "ZYX"
        and shape[0] <= MOST_UNSTATED_CHANNELS
        and named_dna(tiff_metadata.channel_names(page, shape[0], 1))
    ):
        stored = "CYX"  # ImageJ calls the planes of any plain stack slices.
    axes = ["C" if axis in _CHANNELS else axis for axis in stored]
    is_film = stored[0] in _UNSTATED and tiff.is_photograph(page)
    for _, at in sorted((shape[at], at) for at, axis in enumerate(axes) if axis in _UNSTATED):
        axes[at] = "Z" if "C" in axes or shape[at] > MOST_UNSTATED_CHANNELS else "C"
    if is_film or len(set(axes) & set("ZYXC")) < len(axes):
        held = f"{shape[stored.index('T')]} time points" if "T" in stored else f"an array of {_listed(shape)}"
        like = "".join("Z" if axis not in "YXC" else axis for axis in axes)
        other = f", or set data.axes={like} to read it as a volume" if len(set(like)) == len(like) else ""
        raise ImageError(
            f"The TIFF holds {held}, and a sample is one picture or z-stack. Export each as a file and join "
            f"them with --case{other}."
        )
    return "".join(axes)


def _listed(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))
