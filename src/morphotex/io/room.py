"""Bound the memory of the images that threads hold open by bytes, however many cores there are."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

from morphotex.errors import ImageError
from morphotex.executors.budget import Budget
from morphotex.io.images import read_file, read_header
from morphotex.io.volumes import files as volumes

#: Two scans of 512 x 512 x 400 voxels, or two photographs of 40 megapixels, with their masks.
_OPEN_IMAGES = Budget(10**9)
#: What the work on a picture adds for each pixel: masks, and a segmenter's maps.
_DESCRIBING, _SEGMENTING = 6, 16
#: A picture in a smaller file is seldom large, and reading its header twice would be felt.
_SMALL_FILE = 100_000


def room_for(
    images: list[Path], masks: list[Path], *, is_series: bool, segmenting: bool
) -> AbstractContextManager[None]:
    """Wait until other threads have let go of enough for one image, given its files."""
    extra = _SEGMENTING if segmenting else _DESCRIBING
    sizes = {path: volumes.decoded_bytes(path, is_part=is_series) * 3 // 2 for path in (*images, *masks)}
    pictures = (_picture_bytes(path, extra) for path in images if not sizes[path])
    return _OPEN_IMAGES.holding(sum(sizes.values()) + sum(pictures))


def _picture_bytes(path: Path, extra: int) -> int:
    with suppress(OSError, ImageError):  # Decoding reports it.
        if (size := path.stat().st_size) > _SMALL_FILE:
            with _OPEN_IMAGES.holding(size):
                header = read_header(read_file(path))
            # Deep pictures get a standard form in float32.
            standard = 4 * header.nbytes // header.depth if header.depth > 1 and header.slices == 1 else 0
            working = 2 * header.nbytes + standard + extra * header.rows * header.columns
            return max(header.copies * header.nbytes, working)
    return 0
