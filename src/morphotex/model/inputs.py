"""What a caller hands to `Model.predict`, as named images or a table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.data.companions import find_images, masks_of
from morphotex.errors import InputError
from morphotex.io.image_ref import ImageRef, Picture
from morphotex.io.volumes.files import with_voxels
from morphotex.io.volumes.structures import KINDS
from morphotex.model.channel_inputs import ChannelFiles

Named = list[tuple[str, ImageRef]]


def image_refs(
    inputs: Any,
    masks: Any = None,
    regions: Any = None,
    encoding: str | None = None,
    channel_files: ChannelFiles | None = None,
    *,
    volumes: bool | None = None,
) -> Named:
    """Name each image by its path, or by its position when it is an array or bytes.

    ``volumes`` says whether a DICOM series is one image, or each of its slices is.
    """
    named: Named = []
    kind = masks.upper() if isinstance(masks, str) and masks.upper() in KINDS else ""
    items = enumerate([inputs] if _is_one_image(inputs) else inputs)
    for are_paths, run in groupby(items, lambda item: _is_path(item[1])):
        if are_paths:
            found = find_images((path for _, path in run), volumes)
            named += [(str(name), _with_masks(_file_ref(files), own.get(kind))) for name, files, own in found]
        else:
            named += [(str(position), ImageRef(_picture(item))) for position, item in run]
    if channel_files:
        named = _as_fields(named, channel_files)
    if isinstance(masks, str):
        named = named if kind else _with_mask_files(named, masks)
    elif masks is not None:
        each = [_mask_pictures(item) for item in ([masks] if _is_one_image(masks) else masks)]
        named = _with_each(named, "mask", [first for first, *_ in each])
        named = _with_each(named, "other_masks", [tuple(others) for _, *others in each])
    if _is_path(regions):
        return _with_annotations(named, Path(regions), encoding)
    return named if regions is None else _with_each(named, "region", [tuple(box) for box in regions])


def given_folder(inputs: Any) -> Path | None:
    """Return the folder, if the inputs are just one."""
    only = inputs[0] if isinstance(inputs, list | tuple) and len(inputs) == 1 else inputs
    return Path(only) if _is_path(only) and Path(only).is_dir() else None


def _file_ref(files: Sequence[Path]) -> ImageRef:
    return ImageRef(files[0], files=tuple((file, "") for file in files) if len(files) > 1 else ())


def _as_fields(named: Named, channel_files: ChannelFiles) -> Named:
    joined, paths = [], [name if isinstance(ref.image, Path) else "" for name, ref in named]
    for name, numbers, channels in channel_files.images(paths):
        files, first = tuple((Path(paths[number]), "") for number in numbers), named[numbers[0]]
        joined.append((name, replace(first[1], files=files, channels=channels)) if channels else first)
    return joined


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _is_one_image(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item.ndim == 2 or (item.ndim == 3 and item.shape[2] <= 4)
    return _is_path(item) or isinstance(item, bytes) or not hasattr(item, "__iter__")


def _picture(item: Any) -> Picture:
    if _is_path(item):
        return Path(item)
    return bytes(item) if isinstance(item, bytes | bytearray) else np.asarray(item)


def _mask_pictures(item: Any) -> list[Picture]:
    """Tell a list of masks from one mask that is written as a list of rows."""
    several = isinstance(item, list | tuple) and item and np.ndim(item[0]) != 1
    return [_picture(each) for each in (item if several else [item])]


def _with_each(named: Named, field: str, values: Sequence[Any]) -> Named:
    if len(values) != len(named):
        raise InputError(
            f"There are {len(named)} images but {len(values)} {field}s. Give one for each image."
        )
    return [(name, replace(ref, **{field: value})) for (name, ref), value in zip(named, values, strict=True)]


def _files(named: Named) -> list[Path]:
    files = [Path(name) for name, ref in named if isinstance(ref.image, Path)]
    if len(files) < len(named):
        raise InputError(
            "A template or an annotation file can only go with image files. Give a list instead."
        )
    return files


def _with_masks(ref: ImageRef, masks: Sequence[Path] | None) -> ImageRef:
    return replace(ref, mask=masks[0], other_masks=tuple(masks[1:])) if masks else ref


def _with_mask_files(named: Named, template: str) -> Named:
    found = masks_of(_files(named), template)
    masks = {image: [file for mask in own for file in with_voxels(mask)] for image, own in found.items()}
    mask_files = set().union(*masks.values())
    return [
        (name, _with_masks(ref, masks.get(Path(name)))) for name, ref in named if Path(name) not in mask_files
    ]


def _with_annotations(named: Named, annotations: Path, encoding: str | None) -> Named:
    from morphotex.data.regions.samples import regions_of

    regions = regions_of(_files(named), annotations, encoding)
    return [
        (name if box is None else f"{name}#{number}", replace(ref, region=box))
        for (name, ref), file in zip(named, _files(named), strict=True)
        for number, box in enumerate(regions.get(file, [None]), start=1)
    ]
