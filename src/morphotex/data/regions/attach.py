"""Join annotations with the images of a data set, and check that they fit."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from morphotex.data.classes import new_names, omitted
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding, Kind
from morphotex.data.groups import group_by_column
from morphotex.data.matching import FileIndex
from morphotex.data.options import DataOptions
from morphotex.data.regions.table import read_region_table
from morphotex.data.sample import Sample
from morphotex.errors import ImageError, InputError, abridge
from morphotex.io.annotation_formats import read_annotations
from morphotex.io.annotations import Annotations, Entry
from morphotex.io.folders import locate_beside
from morphotex.io.images import image_size
from morphotex.io.tables.cells import merge_spellings
from morphotex.pixels import Box

#: A box with a shorter side, in pixels, is a slip of the mouse.
_LEAST_SIDE = 2
#: With a larger share of boxes mostly outside their images, the coordinates are of something else.
_MOST_ASTRAY = 0.1

_FINDINGS: dict[Kind, str] = {
    "unannotated": "Left out {} image(s) that the regions do not mention",
    "no_region": "Took {} image(s) that the regions do not mention to show no object",
    "missing_image": "The regions name {} image(s) that are not in the data",
    "unlocated": "{} image(s) show an object that has no box, so they cannot train or test a detector",
    "bad_box": "Dropped boxes that have no area, or lie mostly outside the image, from {} image(s)",
}


def attach_regions(dataset: Dataset, options: DataOptions) -> Dataset:
    """Fill in each sample's ``boxes`` from ``options.regions``."""
    path = locate_beside(options.regions or Path(), dataset.root, "The regions file or folder")
    annotations = read_annotations(path) or read_region_table(path, options)
    entries, strays = _joined(annotations, dataset, path)
    names = _class_names(entries.values(), options)
    # Labels of the train part alone say nothing about the images of the test part.
    covered = {sample.part for sample in dataset.samples if sample.id in entries and annotations.omits_empty}
    affected: dict[Kind, list[str]] = defaultdict(list, {"missing_image": strays})
    samples, astray = [], []
    for sample in dataset.samples:
        if sample.id not in entries:
            affected["no_region" if sample.part in covered else "unannotated"].append(sample.id)
            if sample.part in covered:
                samples.append(sample)
            continue
        objects = [(names[name], box) for name, box in entries[sample.id].objects if name in names]
        boxes, tiny, outside = _fitted(sample, replace(entries[sample.id], objects=objects), annotations)
        unlocated = tuple(name for name, box in objects if box is None)
        if tiny or outside:
            affected["bad_box"].append(sample.id)
        if unlocated:
            affected["unlocated"].append(sample.id)
        astray += [sample.id] * outside
        samples.append(replace(sample, boxes=boxes, unlocated=unlocated))
    _require_boxes(sum(len(sample.boxes) for sample in samples), astray, path)
    findings = [Finding("note", note) for note in annotations.notes] + [
        Finding(kind, f"{_FINDINGS[kind].format(len(files))}: {abridge(files)}.", tuple(files))
        for kind, files in affected.items()
        if files
    ]
    dataset = dataset.with_samples(samples).noting(*findings).having_read("regions", annotations.files)
    if annotations.patient_column is None:
        return dataset
    patients = {image: entry.patients for image, entry in entries.items()}
    stated = not annotations.patients_inferred
    return group_by_column(dataset, patients, annotations.patient_column, path.name, stated=stated)


def _class_names(entries: Iterable[Entry], options: DataOptions) -> dict[str, str]:
    """Map each written class to one spelling, with ``data.classes`` applied and without ``data.omit``."""
    spelling = merge_spellings(name for entry in entries for name, _ in entry.objects)
    new = new_names(set(spelling.values()), options)
    unwanted = omitted(new.values(), options)
    return {written: new[kept] for written, kept in spelling.items() if new[kept] not in unwanted}


def _joined(annotations: Annotations, dataset: Dataset, path: Path) -> tuple[dict[str, Entry], list[str]]:
    """Return the entry of each sample that has one, and the names that mean no sample."""
    index, listed = FileIndex(dataset.ids), list(annotations.entries.values())
    context = {str(depth): [entry.folders[-depth:][0] for entry in listed] for depth in range(1, 5)}
    names = [entry.image if index.knows(entry.image) else entry.alias or entry.image for entry in listed]
    images = index.match(names, context)
    # Rows about one image may spell its name differently, and the index gives a file to one spelling only.
    spelt = {_bare(names[row]): image for row, image in images.items()}
    joined: dict[str, Entry] = {}
    strays = []
    for row, entry in enumerate(listed):
        image = images.get(row) or index.match([names[row]], {}).get(0)
        if image is None and index.knows(names[row]):
            raise InputError(
                f"'{path}' names the image '{names[row]}', but several files could be meant. "
                "Give each image's path inside the data folder, with its suffix."
            )
        if image is None or (row not in images and spelt.get(_bare(names[row])) != image):
            strays.append(entry.image)
        elif image in joined:
            joined[image].objects += entry.objects
            joined[image].patients |= entry.patients
        else:
            joined[image] = entry
    if not joined:
        raise InputError(
            f"'{path}' names no image of '{dataset.root}'. It names {abridge(names, 3) or 'none'}, but the "
            f"images are {abridge(dataset.ids, 3)}. Check --data and --regions."
        )
    # An image that was left out for another reason has its own finding.
    left_out = FileIndex(file for finding in dataset.findings for file in finding.files)
    return joined, [name for name in strays if not left_out.knows(name)]


def _bare(name: str) -> str:
    return PureWindowsPath(name).stem.casefold()


def _fitted(
    sample: Sample, entry: Entry, annotations: Annotations
) -> tuple[tuple[tuple[str, Box], ...], int, int]:
    """Return an image's distinct boxes in its own pixels, and how many were too small or outside it."""
    objects = [(name, box) for name, box in entry.objects if box is not None]
    if not objects:
        return (), 0, 0
    try:
        size = image_size(Path(sample.path or ""))
    except ImageError:  # It is reported, and left out, with the other unreadable files.
        return tuple(objects), 0, 0
    if entry.size not in (None, size):
        raise InputError(
            f"'{sample.id}' is {size[1]} x {size[0]} pixels, but was annotated at {entry.size[1]} x "
            f"{entry.size[0]}. Use the images that were annotated, or export the regions again."
        )
    limits = np.tile(size, 2)
    boxes = np.array([box for _, box in objects], dtype=float) * (limits if annotations.fractional else 1)
    if annotations.upwards:
        boxes[:, [0, 2]] = size[0] - boxes[:, [2, 0]]
    inside = boxes.clip(0, limits).round(2)
    whole, shown = (each[:, 2:] - each[:, :2] for each in (boxes, inside))
    # Negative sides, as when widths are read as corners, count as outside.
    outside = (
        ~np.isfinite(whole).all(axis=1)
        | (whole < 0).any(axis=1)
        | (shown.prod(axis=1) < whole.prod(axis=1) / 4)
    )
    tiny = (shown < _LEAST_SIDE).any(axis=1) & ~outside
    kept = [(objects[row][0], tuple(inside[row].tolist())) for row in np.flatnonzero(~tiny & ~outside)]
    return tuple(sorted(set(kept), key=lambda named: named[::-1])), int(tiny.sum()), int(outside.sum())


def _require_boxes(kept: int, astray: list[str], path: Path) -> None:
    if len(astray) > _MOST_ASTRAY * (kept + len(astray)):
        raise InputError(
            f"{len(astray)} of the {kept + len(astray)} boxes in '{path}' lie mostly outside their images, "
            f"as in {abridge(dict.fromkeys(astray), 3)}. Check that x runs across and y down, in pixels of "
            "these images."
        )
    if not kept:
        raise InputError(
            f"'{path}' has no box of {_LEAST_SIDE} pixels or more on these images. Check --regions."
        )
