"""Join the files of a field's channels into one sample. Apart, they would cross the splits."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from morphotex.data.channel_patterns import (
    Fields,
    channel_fields,
    merged_pictures,
    plain_pattern,
    sequence_pattern,
)
from morphotex.data.companions import few, mask_volumes
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import join_groups
from morphotex.data.layout import has_class_folders
from morphotex.data.omissions import MOST_LOST
from morphotex.data.options import DataOptions
from morphotex.data.sample import Sample
from morphotex.errors import ImageError, InputError, abridge, count
from morphotex.io.channel_files import intensities, on_one_grid
from morphotex.io.images import read_image
from morphotex.io.volumes.files import DETACHED_SUFFIXES, is_named_as_volume

_LINES = 256


def join_channel_files(dataset: Dataset, options: DataOptions, *, needs_folders: bool) -> Dataset:
    """Return a sample for each field, and keep the pattern in the options.

    ``needs_folders`` says that nothing but the folders can give the classes.
    """
    singles = {sample.id: sample for sample in dataset.samples if not sample.files}
    names, pattern = [*singles], options.channel_pattern
    scans = [*filter(is_named_as_volume, dataset.ids)]
    infers = pattern is None and options.infer_channels
    # Masks are slow to find, so the names must first give a reason to.
    masks = mask_volumes(dataset.root, scans) if pattern or (infers and sequence_pattern(scans)) else set()
    names, scans = ([name for name in each if name not in masks] for each in (names, scans))
    if sequences := infers and sequence_pattern(scans):
        names, pattern = scans, sequences
    elif infers:
        channel = cache(partial(_intensities, dataset.root, options.axes or ""))
        pattern = plain_pattern(
            names, lambda name: channel(name) is not None, lambda name: _is_mask(channel(name))
        )
    if pattern is None:
        return dataset
    fields = channel_fields(names, pattern)
    if not fields:
        raise InputError(
            f"--channel-pattern '{pattern}' joins no two of the files, such as {abridge(names, 3)}. Its "
            "brackets must hold all that differs between the paths of one field's channels."
        )
    if (
        not options.channel_pattern
        and needs_folders
        and has_class_folders(names)
        and not has_class_folders(fields)
    ):
        return dataset  # The stains are the classes.
    if sequences and (cause := _why_apart(dataset.root, fields, masks, pattern)):
        return _side_by_side(dataset, fields, cause)
    joined = [
        Sample.of_files(field, [(dataset.root / f, singles[f].digest) for f in files.values()], tuple(files))
        for field, files in fields.items()
    ]
    merged = merged_pictures(names, fields)
    taken = {file for files in fields.values() for file in files.values()}.union(merged)
    samples = sorted([*joined, *(s for s in dataset.samples if s.id not in taken)], key=lambda s: s.id)
    field, files = max(fields.items(), key=lambda item: len(item[1]))
    message = (
        f"The files are the channels of {count(len(fields), 'field')}, each of which is one image: "
        f"'{field}' is made of {abridge(files.values(), 3)}."
        + (f" Passed over as merged pictures: {abridge(merged, 2)}." if merged else "")
        + ("" if options.channel_pattern else " If they are separate images, set data.infer_channels=false.")
    )
    kept = dataset.options.model_copy(update={"channel_pattern": pattern})
    return replace(dataset, samples=tuple(samples), options=kept).noting(Finding("channels", message))


def labels_part_fields(joined: Dataset, labelled: Dataset) -> bool:
    """Say whether a table gives the files of many fields different labels. Then `w1` is a week."""
    fields = {sample.id for sample in joined.samples if sample.channels}
    torn = {name for each in labelled.findings if each.kind == "label_conflict" for name in each.files}
    return len(fields & torn) > MOST_LOST * len(fields)


def _why_apart(root: Path, fields: Fields, masks: Collection[str], pattern: str) -> str | None:
    """Return why the sequences of each patient cannot be the channels of one volume."""
    if channel_fields(sorted(masks), pattern):
        return "each has its own mask"
    probes = few([[*files.values()] for files in fields.values()])
    if any(name.casefold().endswith(DETACHED_SUFFIXES) for files in probes for name in files):
        return "their headers and voxels are separate files"
    with suppress(ImageError):  # Decoding reports it.
        if not any(on_one_grid([*map(read_image, map(root.joinpath, files))]) for files in probes):
            return "they lie on different grids"
    return None


def _side_by_side(dataset: Dataset, fields: Fields, cause: str) -> Dataset:
    files = max(fields.values(), key=len).values()
    message = (
        f"{abridge(files, 3)} are taken for one patient's scans, and stay on one side of every split. Each "
        "is a "
        f"sample, as {cause}. A model should see one kind: list only that in a label table, or save them on "
        "one grid, a file each and with one mask, to have them joined as channels."
    )
    keys = {file: field for field, own in fields.items() for file in own.values()}
    return join_groups(dataset, keys).noting(Finding("sequences", message))


def _intensities(root: Path, axes: str, name: str) -> np.ndarray | None:
    """Return a few lines of a file, if it can be a channel."""
    try:
        image = intensities(read_image(root / name, axes.replace("C", "")))
    except ImageError:
        return None
    if image.modality or image.affine is not None:  # Of a patient's scans, `w1` is a week.
        return None
    lines = image.array.reshape(-1, image.shape[-1])
    return lines[:: len(lines) // _LINES + 1].copy()


def _is_mask(lines: np.ndarray | None) -> bool:
    """In a mask, most pixels of an object equal their neighbour. A camera's do not."""
    if lines is None:
        return False
    lit = lines[:, 1:] > lines.min()
    return bool(2 * np.count_nonzero(lit & (lines[:, 1:] == lines[:, :-1])) > np.count_nonzero(lit))
