"""A ZIP file that holds one DICOM series, as it is sent to a model. Nothing is written to disk."""

import zipfile
from dataclasses import dataclass
from io import BytesIO

from morphotex.errors import ImageError
from morphotex.io import dicom
from morphotex.io.volumes.listing import START_BYTES, Sorting, listed, sort_files

_MOST_MEMBERS = 20_000
#: A series at the limit of voxels takes half as much.
_MOST_BYTES = 2**31
_DAMAGED = "The ZIP file is damaged, cut short or encrypted. Pack the series again."


@dataclass(frozen=True)
class Member:
    """A file that is inflated only when its bytes are asked for."""

    archive: zipfile.ZipFile
    entry: zipfile.ZipInfo

    def __bytes__(self) -> bytes:
        return self.start(self.entry.file_size)

    def start(self, size: int) -> bytes:
        with dicom.failing_with(_DAMAGED), self.archive.open(self.entry) as file:
            return file.read(size)


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK\3\4")


def _members(data: bytes) -> dict[str, Member]:
    """Return the files by name, unless they are too many or too large."""
    too_much = ImageError(
        f"The ZIP file holds more than {_MOST_MEMBERS:,} files or {_MOST_BYTES // 2**30} GB. Pack one series."
    )
    if data.count(b"PK\1\2") > _MOST_MEMBERS:
        raise too_much
    with dicom.failing_with(_DAMAGED):
        archive = zipfile.ZipFile(BytesIO(data))
    entries = [each for each in archive.infolist() if not each.is_dir()]
    if sum(each.file_size for each in entries) > _MOST_BYTES:
        raise too_much
    # Other methods inflate without a limit, whatever size the entry states.
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in entries):
        raise ImageError("The ZIP file is not compressed in the usual way. Pack it again, with Deflate.")
    return {each.filename: Member(archive, each) for each in entries}


def series_in(data: bytes) -> list[Member]:
    """Return the files of the one volume in a ZIP file."""
    files, sorting = _sorted(data)
    if len(sorting.volumes) != 1:
        raise ImageError(f"The ZIP file holds {len(sorting.volumes) or 'no'} DICOM series. Pack one in each.")
    return [files[name] for name in sorting.volumes[0]]


def masks_in(data: bytes) -> list[Member]:
    """Return the RTSTRUCT and SEG files of a ZIP file."""
    files, sorting = _sorted(data)
    if not sorting.masks:
        raise ImageError("The ZIP file holds no RTSTRUCT or SEG. Pack one with the series, or give a mask.")
    return [files[name] for name in sorting.masks]


def _sorted(data: bytes) -> tuple[dict[str, Member], Sorting]:
    files = _members(data)
    headers = {name: listed(file.start(START_BYTES), file.__bytes__) for name, file in files.items()}
    return files, sort_files({name: header for name, header in headers.items() if header}, volumes=True)
