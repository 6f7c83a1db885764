"""File bytes to a `Scan`, whatever the format."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from morphotex.errors import ImageError
from morphotex.io.raster import Header
from morphotex.io.volumes import itk, nifti
from morphotex.io.volumes.scan import Scan

FORMATS = "NIfTI, NRRD or MetaImage"
#: Headers whose voxels are in another file.
DETACHED_SUFFIXES = (".hdr", ".mhd", ".nhdr")
SUFFIXES = frozenset({".nii", ".nii.gz", ".nrrd", ".mha", *DETACHED_SUFFIXES})
#: Deflate packs no more than a thousand bytes into one.
_SMALL_FILE = 50_000


def _decoder(data: bytes) -> ModuleType | None:
    return next((decoder for decoder in (itk, nifti) if decoder.holds(data)), None)


def is_named_as_volume(name: str) -> bool:
    return name.casefold().endswith(tuple(SUFFIXES))


def is_volume(data: bytes) -> bool:
    return _decoder(data) is not None


def format_name(data: bytes) -> str:
    return itk.format_name(data) if itk.holds(data) else "NIfTI"


def is_header(data: bytes) -> bool:
    """Say whether a volume's voxels are in another file."""
    return bool(itk.data_file(data)) if itk.holds(data) else nifti.is_header(data)


def read_scan(files: Sequence[bytes]) -> Scan:
    """Read a volume's file, or its header and then its voxels."""
    if (decoder := _decoder(files[0])) is None:
        raise ImageError(f"It is not a {FORMATS} file, so it has no place in a volume.")
    scan: Scan = decoder.read(files)
    return scan


def read_header(data: bytes) -> Header:
    (slices, rows, columns), depth = (itk if itk.holds(data) else nifti).read_shape(data)
    return Header(rows, columns, slices * rows * columns * depth, depth=depth, slices=slices)


def decoded_bytes(path: Path, *, is_part: bool) -> int:
    """Return about how much memory a volume's file takes once it is read; 0 for a picture or a small one."""
    with suppress(OSError, ImageError):  # Decoding reports it.
        if is_named_as_volume(path.name) and path.stat().st_size > _SMALL_FILE:
            with path.open("rb") as file:
                return read_header(file.read(itk.HEADER_BYTES)).nbytes
        if is_part:
            return 2 * path.stat().st_size
    return 0


def with_voxels(path: Path) -> list[Path]:
    """Return a file and, if it is only a header, the file beside it that holds its voxels."""
    suffix, names = path.suffix.casefold(), list[str]()
    if suffix == ".hdr":
        names = [path.stem + ending for ending in (".img", ".IMG", ".img.gz")]
    elif suffix in (".mhd", ".nhdr"):
        with suppress(OSError, ImageError), path.open("rb") as file:  # Decoding reports it.
            # A pair that was renamed still has the old name in its header.
            name = Path(itk.data_file(file.read(itk.HEADER_BYTES)).replace("\\", "/")).name
            names = [name, path.stem + "".join(Path(name).suffixes[-1:])] if name and "\0" not in name else []
    return [path, *[path.with_name(name) for name in names if (path.parent / name).is_file()][:1]]
