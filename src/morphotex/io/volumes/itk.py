"""NRRD and MetaImage, through SimpleITK."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np

from morphotex.errors import ImageError
from morphotex.installation import needs_extra
from morphotex.io.limits import require_one_volume
from morphotex.io.volumes.scan import Scan
from morphotex.scratch import scratch_folder

#: How far into a file its header may reach.
HEADER_BYTES = 2**20
_NRRD = b"NRRD000"
_META_FIELD = re.compile(rb"\s*(ObjectType|NDims|Comment|DimSize|Element\w+|BinaryData\w*)\s*[=:]")
_META_DATA = re.compile(rb"(?m)^[ \t]*ElementDataFile[ \t]*[=:][ \t]*(.*?)[ \t\r]*(?:\n|\Z)")
_NRRD_DATA = re.compile(rb"(?mi)^data ?file: *(.*?)[ \r]*(?:\n|\Z)")
_NRRD_END = re.compile(rb"\n\r?\n|\Z")
_SEGMENT_NAME = re.compile(r"(Segment\d+)_Name")


def holds(data: bytes) -> bool:
    return data.startswith(_NRRD) or bool(_META_FIELD.match(data))


def format_name(data: bytes) -> str:
    return "NRRD" if data.startswith(_NRRD) else "MetaImage"


def _split(data: bytes) -> tuple[bytes, bytes, memoryview]:
    """Return the header of a file that holds its own voxels, any file that it named instead, and the rest.

    ITK would open whichever path a header names, so it never sees one.
    """
    start = data[:HEADER_BYTES]
    if start.startswith(_NRRD):
        end = next(_NRRD_END.finditer(start))
        header = start[: end.start()].rstrip() + b"\n"
        named = _NRRD_DATA.search(header)
        return _NRRD_DATA.sub(b"", header) + b"\n", named[1] if named else b"", memoryview(data)[end.end() :]
    if not (line := _META_DATA.search(start)) or b"ElementDataFile" in start[: line.start()]:
        raise ImageError("The MetaImage header is damaged: it does not say where the voxels are.")
    name = b"" if line[1].upper() == b"LOCAL" else line[1]
    return start[: line.start()] + b"ElementDataFile = LOCAL\n", name, memoryview(data)[line.end() :]


def data_file(header: bytes) -> str:
    """Return the name of the file in which a header says that the voxels are; "" if it holds them."""
    return _split(header)[1].decode(errors="surrogateescape")


@contextmanager
def _reader(header: bytes, voxels: bytes | memoryview) -> Iterator[Any]:
    try:
        import SimpleITK
    except ImportError:
        raise ImageError(needs_extra("Reading NRRD and MetaImage", "volumes")) from None
    kind = format_name(header)
    with scratch_folder() as folder:
        with (path := folder / ("volume.nrrd" if kind == "NRRD" else "volume.mha")).open("wb") as file:
            file.writelines((header, voxels))
        reader = SimpleITK.ImageFileReader()
        reader.SetFileName(str(path))
        try:
            reader.ReadImageInformation()
            yield reader
        except RuntimeError:  # Its message may quote the header.
            raise ImageError(f"The {kind} file is damaged or cut short. Copy or export it again.") from None


def _shape(reader: Any) -> tuple[int, ...]:
    sides = reader.GetSize()
    layers = reader.GetNumberOfComponents() if _segments(reader) else 1
    require_one_volume(
        shape := (*sides, 1)[2::-1], prod(sides[3:]) * reader.GetNumberOfComponents() // layers
    )
    require_one_volume((shape[0] * layers, *shape[1:]))
    return shape


def _segments(reader: Any) -> dict[str, tuple[int, int]]:
    """Return the layer and value of each segment that 3D Slicer has named."""
    fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    named = {match[1]: fields[key] for key in fields if (match := _SEGMENT_NAME.fullmatch(key))}
    try:
        return {
            name: (
                int(fields.get(f"{segment}_Layer", segment[7:])),
                int(fields.get(f"{segment}_LabelValue", 1)),
            )
            for segment, name in named.items()
        }
    except ValueError:
        raise ImageError("The segmentation's header is damaged. Export it again.") from None


def read_shape(data: bytes) -> tuple[tuple[int, ...], int]:
    """Return the stored shape and the most bytes of a decoded voxel."""
    with _reader(_split(data)[0], b"") as reader:
        from SimpleITK import Image

        return _shape(reader), max(Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent(), 4)


def read(files: Sequence[bytes]) -> Scan:
    """Read a file, or a header and the file of voxels that follows it."""
    header, named, voxels = _split(files[0])
    if named and len(files) == 1:
        raise ImageError(
            "This is only the volume's header. Put the one file of voxels that it names beside it, "
            "or save it as .mha or .nrrd."
        )
    with _reader(header, files[1] if named else voxels) as reader:
        from SimpleITK import GetArrayFromImage

        shape, segments = _shape(reader), _segments(reader)
        values = GetArrayFromImage(reader.Execute()).reshape(*shape, -1)
        axes, affine = min(reader.GetDimension(), 3), np.eye(4)
        steps = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1)) * reader.GetSpacing()
        affine[:axes, :axes], affine[:axes, 3] = steps[:axes, :axes], reader.GetOrigin()[:axes]
    layers = values.shape[3]
    structures = {
        name: (values[..., min(layer, layers - 1)], value) for name, (layer, value) in segments.items()
    }
    return Scan(values[..., 0], affine[:, [2, 1, 0, 3]], structures=structures)
