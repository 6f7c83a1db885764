"""Give the images of a data set the boxes that a regions file or folder has for them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from morphotex.data.classes import new_names, omitted
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding, Kind
from morphotex.data.groups import group_by_column
from morphotex.data.matching import FileIndex
from morphotex.data.options import DataOptions
from morphotex.data.regions.fields import apply_fields
from morphotex.data.regions.files import read_regions
from morphotex.data.regions.fit import LEAST_SIDE, Fitted, Frame, drawn_on, fit_boxes
from morphotex.data.regions.join import Joined, join_entries
from morphotex.data.regions.table import BOX_COLUMNS
from morphotex.data.sample import Sample
from morphotex.errors import InputError, abridge, count
from morphotex.io.annotations.entries import Annotations, Entry
from morphotex.io.annotations.formats import Found
from morphotex.io.folders import locate_beside
from morphotex.io.tables.cells import merge_spellings, tidy

#: With a larger share of boxes mostly outside their images, the coordinates are of something else.
_MOST_ASTRAY = 0.1

_FINDINGS: dict[Kind, str] = {
    "unannotated": "Left out {} image(s) that the regions do not mention",
    "no_region": "Took {} image(s) that the regions do not mention to show no object",
    "missing_image": "The regions name {} image(s) that are not in the data",
    "unlocated": "{} image(s) show an object that has no box, so they cannot train or test a detector",
    "bad_box": "Dropped boxes that have no area, or lie mostly outside the image, from {} image(s)",
}

#: The annotations of each format that is used, and the images that they are used for.
Sources = list[tuple[Annotations, Joined]]


def attach_regions(dataset: Dataset, options: DataOptions) -> Dataset:
    """Fill in each sample's ``boxes`` from ``options.regions``."""
    path = locate_beside(options.regions or Path(), dataset.root, "The regions file or folder")
    found = read_regions(path, options)
    if not dataset.target_type.by_object and any(annotations.points for annotations in found.formats):
        raise InputError(
            f"'{path}' has points, and no columns that make a box. {BOX_COLUMNS} To count the objects that "
            "the points mark, use task=instances."
        )
    index = FileIndex(dataset.ids)
    sources = _sources(found.formats, index, dataset, path)
    for annotations, _ in sources:
        apply_fields(annotations, options)
        dataset = dataset.having_read("regions", annotations.files)
    entries = {image: entry for _, joined in sources for image, entry in joined.entries.items()}
    dataset = dataset.noting(*_name_classes(entries.values(), options))
    fitted = _fitted(dataset, sources, options)
    _require_boxes(fitted, entries, path)
    boxed = {shape.name for each in fitted.values() for shape in each.kept}
    unknown = {image for file in found.unread for image in index.candidates(file.stem)}
    background = _background(dataset, sources) - unknown
    # An image that was left out for another reason has its own finding.
    left_out = FileIndex(file for finding in dataset.findings for file in finding.files)
    strays = [name for _, joined in sources for name in joined.strays if not left_out.knows(name)]
    affected: dict[Kind, list[str]] = defaultdict(list, {"missing_image": strays})
    samples = []
    for sample in dataset.samples:
        if sample.id in entries:
            samples.append(sample := _with_boxes(sample, entries[sample.id], fitted[sample.id], boxed))
            affected["bad_box"] += [sample.id] * bool(fitted[sample.id].tiny or fitted[sample.id].outside)
            affected["unlocated"] += [sample.id] * bool(sample.unlocated)
        else:
            affected["no_region" if sample.id in background else "unannotated"].append(sample.id)
            samples += [sample] * (sample.id in background)
    findings = [
        Finding(kind, f"{_FINDINGS[kind].format(len(files))}: {abridge(files)}.", tuple(files))
        for kind, files in affected.items()
        if files
    ]
    dataset = dataset.with_samples(samples).noting(
        *_notes(sources, found, index), *findings, *_doubts(entries)
    )
    for annotations, joined in sources:
        if column := annotations.patient_column:
            patients = {image: entry.patients for image, entry in joined.entries.items()}
            dataset = group_by_column(
                dataset, patients, column, path.name, stated=not annotations.patients_inferred
            )
    return dataset


def _sources(formats: list[Annotations], index: FileIndex, dataset: Dataset, path: Path) -> Sources:
    """Give each image to the first format that annotates it: the others are mostly converted copies."""
    sources: Sources = []
    taken: set[str] = set()
    for annotations in formats:
        joined = join_entries(annotations, index, path)
        if own := {image: entry for image, entry in joined.entries.items() if image not in taken}:
            sources.append((annotations, joined._replace(entries=own)))
        if copies := len(joined.entries) - len(own):
            first = sources[0][0]
            first.notes.append(
                f"{first.format} is followed for {count(copies, 'image')} that also have "
                f"{annotations.format} annotations. To use those, give a folder that holds no others."
            )
        taken.update(own)
    if not sources:
        names = (entry.image for annotations in formats for entry in annotations.entries.values())
        raise InputError(
            f"'{path}' names no image of '{dataset.root}'. It names {abridge(names, 3) or 'none'}, but the "
            f"images are {abridge(dataset.ids, 3)}. Check --data and --regions."
        )
    return sources


def _name_classes(entries: Iterable[Entry], options: DataOptions) -> list[Finding]:
    """Give each class one spelling, with ``data.classes`` applied and without ``data.omit``."""
    entries = list(entries)
    spelling = merge_spellings(shape.name for entry in entries for shape in entry.shapes)
    new = new_names(set(map(tidy, spelling.values())), options)
    unwanted = omitted(new.values(), options)
    names = {written: name for written, kept in spelling.items() if (name := new[tidy(kept)]) not in unwanted}
    for entry in entries:
        entry.shapes = [
            shape._replace(name=names[shape.name]) for shape in entry.shapes if shape.name in names
        ]
    merged = [f"'{written}' as '{kept}'" for written, kept in sorted(spelling.items()) if written != kept]
    return [Finding("class_spelling", f"In the regions, read {abridge(merged)}.")] if merged else []


def _fitted(dataset: Dataset, sources: Sources, options: DataOptions) -> dict[str, Fitted]:
    samples, fitted = {sample.id: sample for sample in dataset.samples}, {}
    for annotations, joined in sources:
        frames = {image: Frame.of(samples[image]) for image, entry in joined.entries.items() if entry.shapes}
        usual = drawn_on((frame, joined.entries[image]) for image, frame in frames.items())
        for image, entry in joined.entries.items():
            if frame := frames.get(image):
                fitted[image] = fit_boxes(
                    image, entry, frame, annotations, options.regions_orientation, usual
                )
            else:
                fitted[image] = Fitted([shape for shape in entry.shapes if shape.box], [], [])
    return fitted


def _with_boxes(sample: Sample, entry: Entry, fitted: Fitted, boxed: set[str]) -> Sample:
    """An image does not become background for a class by losing its only box of it."""
    boxes = {(shape.name, shape.box) for shape in fitted.kept if shape.counts and shape.box}
    lost = {shape.name for shape in fitted.tiny + fitted.outside} & boxed - {name for name, _ in boxes}
    unlocated = [shape.name for shape in entry.shapes if not shape.box]
    return replace(
        sample,
        boxes=tuple(sorted(boxes, key=lambda named: named[::-1])),
        ignored=tuple(shape.box for shape in fitted.kept if shape.box and not shape.counts),
        unlocated=(*unlocated, *sorted(lost)),
    )


def _background(dataset: Dataset, sources: Sources) -> set[str]:
    """Return the images that show no object if no annotation mentions them."""
    if not all(annotations.omits_empty for annotations, _ in sources):
        return set()
    ((_, joined),) = sources
    # Labels of the train part alone say nothing about the images of the test part.
    covered = {sample.part for sample in dataset.samples if sample.id in joined.entries}
    return {sample.id for sample in dataset.samples if sample.part in covered} - joined.namesakes


def _notes(sources: Sources, found: Found, index: FileIndex) -> list[Finding]:
    notes = [note for annotations, _ in sources for note in annotations.notes]
    if unread := [
        file.name for file in found.unread if file.suffix.lower() != ".txt" or index.knows(file.stem)
    ]:
        notes.append(f"Not read, being no annotations of a known format: {abridge(unread)}.")
    return [Finding("note", note) for note in notes]


def _doubts(entries: Mapping[str, Entry]) -> list[Finding]:
    images = defaultdict(list)
    for image, entry in sorted(entries.items()):
        for doubt in entry.doubts:
            images[doubt].append(image)
    return [
        Finding(
            "annotation", doubt.format(f"{count(len(files), 'image')} ({abridge(files, 3)})"), tuple(files)
        )
        for doubt, files in sorted(images.items())
    ]


def _require_boxes(fitted: Mapping[str, Fitted], entries: Mapping[str, Entry], path: Path) -> None:
    kept = sum(len(each.kept) for each in fitted.values())
    astray = {image: len(each.outside) for image, each in fitted.items() if each.outside}
    if (outside := sum(astray.values())) > _MOST_ASTRAY * (kept + outside):
        causes = "".join(
            f" {doubt.message}" for doubt in _doubts({image: entries[image] for image in astray})
        )
        raise InputError(
            f"{outside} of the {kept + outside} boxes in '{path}' lie mostly outside their images, as in "
            f"{abridge(astray, 3)}. Check that x runs across and y down, in pixels of these images.{causes}"
        )
    if not any(shape.counts for each in fitted.values() for shape in each.kept):
        raise InputError(
            f"'{path}' has no box of {LEAST_SIDE} pixels or more on these images. Points and crowds are not "
            "boxes. Check --regions."
        )
