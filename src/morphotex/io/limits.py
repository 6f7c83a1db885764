"""What is refused from a file's header, before any pixel is decoded."""

from math import prod

from morphotex.errors import ImageError, StackError

MAX_PIXELS = 120_000_000
MAX_VOXELS = 2**29
MAX_CHANNELS = 256
MAX_PAGES = 20_000
#: A stack is refused without parsing more of its pages than this.
COUNTED_PAGES = 1000


def require_one_plane(columns: int, rows: int, pages: int) -> None:
    """Refuse an image that is too large, or that is a stack or an animation."""
    if columns * rows > MAX_PIXELS:
        raise ImageError(
            f"The image is {columns} x {rows} pixels, past the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Cut it into tiles or export it smaller."
        )
    if pages > 1:
        count = f"at least {pages}" if pages == COUNTED_PAGES else pages
        raise StackError(
            f"The file holds {count} pages or frames, and a sample is one image. "
            "Export one channel or a projection, or each page as a file in a folder named for its patient."
        )


def require_stack_within_limits(slices: int, rows: int, columns: int, channels: int) -> None:
    """Refuse too many channels, or too many values in all."""
    require_one_plane(columns, rows, 1)
    if channels > MAX_CHANNELS:
        raise ImageError(
            f"The image has {channels} channels, past the limit of {MAX_CHANNELS}. Export fewer or, if they "
            "are slices, set data.axes=ZYX."
        )
    require_one_volume(tuple(side for side in (channels, slices, rows, columns) if side > 1))


def require_one_volume(shape: tuple[int, ...], volumes: int = 1) -> None:
    """Refuse a volume that is too large, or a file with several, such as a time series."""
    if prod(shape) > MAX_VOXELS:
        raise ImageError(
            f"The volume is {' x '.join(map(str, shape[::-1]))} voxels, past the limit of "
            f"{MAX_VOXELS // 10**6} million. Crop it round the object, or export it coarser."
        )
    if volumes > 1:
        raise ImageError(
            f"The file holds {volumes} volumes, such as time points or echoes, and a sample is one. "
            "Export the one to use; or each as a file, and join them with --case."
        )
