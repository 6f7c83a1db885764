"""Which of a request's files make up each image, and which are its masks."""

from collections import ChainMap, Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from morphotex.data.options import DataOptions
from morphotex.errors import ImageError, InputError
from morphotex.io.folders import is_clutter, split_name
from morphotex.io.image_ref import ImageRef
from morphotex.io.images import read_header
from morphotex.io.raster import Header
from morphotex.io.volumes.listing import START_BYTES, listed, sort_files
from morphotex.io.volumes.zipped import is_zip
from morphotex.model.channel_inputs import ChannelFiles
from morphotex.model.model import Model
from morphotex.pixels import Box
from morphotex.serve.uploads import JSON, Part, Upload

#: An image's header, and that of its largest mask.
Headers = tuple[Header, Header | None]


class Uploaded(NamedTuple):
    """One image of a request, still in the spool."""

    name: str
    files: Sequence[Part]
    masks: Sequence[Part] = ()
    region: Box | None = None
    roi: tuple[str, ...] = ()
    #: If each of the ``files`` is a channel, their names.
    channels: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """The bytes of its files that are held at once. Those of a series are read in turn."""
        sizes = [file.size for file in self.files]
        return (sum(sizes) if self.channels else max(sizes)) + sum(mask.size for mask in self.masks)

    def headers(self) -> Headers:
        mask = _largest(self.masks) if self.masks else None
        if not self.channels:
            return _header(self.files[0], len(self.files)), mask
        channel = _largest(self.files)
        return channel._replace(nbytes=channel.nbytes * len(self.files)), mask

    def read(self) -> ImageRef:
        masks, files = [*map(bytes, self.masks)], tuple((file, "") for file in self.files)
        return ImageRef(
            b"",
            masks[0] if masks else None,
            self.region,
            other_masks=tuple(masks[1:]),
            files=files,
            channels=self.channels,
            roi=self.roi,
        )


def uploaded_samples(model: Model, upload: Upload) -> list[Uploaded]:
    """Return a request's images. For a model of volumes, that reads each file's header."""
    masks, regions = upload.masks, list(map(_box, upload.regions))
    if upload.media_type == JSON or not upload.files:
        raise InputError("This model takes images: one as the request's body, or several as multipart files.")
    if channel_files := model.channel_files():
        samples = _fields(upload.files, channel_files)
    else:
        samples = (
            _volumes(upload.files) if model.decoding.shape else [Uploaded(f.name, [f]) for f in upload.files]
        )
    each = [masks] if masks and model.decoding.shape and len(samples) == 1 else [[mask] for mask in masks]
    for kind, given in (("mask", each), ("region", regions)):
        if given and len(given) != len(samples):
            raise InputError(f"There are {len(samples)} images and {len(given)} {kind}s. Give one for each.")
    roi = DataOptions(roi=",".join(upload.structures)).structures
    return [
        sample._replace(masks=(own or sample.masks) if "mask" in model.needs else (), region=region, roi=roi)
        for sample, own, region in zip_longest(samples, each, regions)
    ]


def _fields(files: Sequence[Part], channel_files: ChannelFiles) -> list[Uploaded]:
    """Join the files of each field's channels, by their names."""
    names = Counter(file.name for file in files)
    samples = [
        Uploaded(name, [files[number] for number in numbers], channels=channels)
        for name, numbers, channels in channel_files.images([file.name for file in files])
    ]
    if twice := [f.name for sample in samples if sample.channels for f in sample.files if names[f.name] > 1]:
        raise InputError(
            f"Several files are called '{twice[0]}', so their fields cannot be told apart. Send one field at "
            "a time, or put each file's folder in its name."
        )
    return samples


def _volumes(files: Sequence[Part]) -> list[Uploaded]:
    """Join the files of each DICOM series, with the masks among them that refer to it."""
    # Names may repeat, and a browser sends no folders.
    parts = {str(number): file for number, file in enumerate(files)}
    headers = {
        key: head for key, file in parts.items() if (head := listed(file.read(START_BYTES), file.read))
    }
    sorting = sort_files(headers, volumes=True)
    series = {own[0]: own for own in sorting.volumes}
    outlining = ChainMap(*(pairs for _, pairs in sorted(sorting.outlining.items())))
    taken = {*sorting.aside, *(key for own in sorting.volumes for key in own[1:])}
    if series:
        taken.update(sorting.masks, (key for key, file in parts.items() if is_clutter(file.name)))
    held = Counter(split_name(parts[first].name)[0] for first in series)
    samples = []
    for key, file in parts.items():
        if own := series.get(key):
            masks = outlining.get(key, [])
            name = (held[folder := split_name(file.name)[0]] == 1 and own[1:] and folder) or file.name
            samples.append(Uploaded(name, [parts[each] for each in own], [parts[each] for each in masks]))
        elif key not in taken:
            samples.append(Uploaded(file.name, [file], [file] * is_zip(file.read(4))))
    return samples


def _largest(files: Sequence[Part]) -> Header:
    return max((_header(file, 1) for file in files), key=lambda header: header.nbytes)


def _header(first: Part, files: int) -> Header:
    with suppress(ImageError):  # Decoding stops at the same fault, and reports it.
        return read_header(first.read(), files)
    return Header(0, 0, 0)


def _box(text: str) -> Box:
    try:
        top, left, bottom, right = map(int, text.split(","))
    except ValueError:
        raise InputError(
            f"A region is four whole numbers, top,left,bottom,right, not '{text[:40]}'."
        ) from None
    return top, left, bottom, right
