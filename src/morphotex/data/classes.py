"""Settle the classes of a data set: one spelling each, and no sample without one."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding, Kind
from morphotex.data.omissions import leave_out
from morphotex.data.options import DataOptions
from morphotex.errors import InputError, abridge
from morphotex.io.folders import is_clutter
from morphotex.io.tables.cells import match_names, merge_spellings
from morphotex.io.tables.formats import TABLE_SUFFIXES


def name_classes(dataset: Dataset, options: DataOptions) -> Dataset:
    """Merge the classes that differ only in case or spaces, and apply ``data.classes`` and ``data.omit``."""
    spelling = merge_spellings(sample.label for sample in dataset.samples)
    variants = defaultdict(list)
    for written, kept in sorted(spelling.items()):
        variants[kept].append(f"'{written}'")
    for kept, ways in variants.items():
        if len(ways) > 1:
            message = f"{' and '.join(ways)} are read as one class, '{kept}'."
            dataset = dataset.noting(Finding("class_spelling", message))
    new = new_names(set(spelling.values()), options)
    names = {written: new[kept] for written, kept in spelling.items()}
    if any(written != name for written, name in names.items()):
        dataset = replace(dataset, samples=tuple(replace(s, label=names[s.label]) for s in dataset.samples))
    for label in omitted(dataset.classes, options):
        dataset = _without_class(dataset, label, "omitted_class", "as data.omit asks")
    if not dataset.samples:
        raise InputError(f"No sample of '{dataset.root}' is left. {dataset.findings[-1].message}")
    return dataset


def new_names(labels: Collection[str], options: DataOptions) -> dict[str, str]:
    """Return each class's name under ``data.classes``."""
    renames = options.classes or {}
    meant = match_names(labels, renames)
    return {label: renames[meant[label]] if label in meant else label for label in labels}


def omitted(labels: Iterable[str], options: DataOptions) -> list[str]:
    """Return the classes that ``data.omit`` names."""
    return sorted(match_names(labels, set(options.omit)))


def _without_class(dataset: Dataset, label: str, kind: Kind, why: str) -> Dataset:
    members = [sample.id for sample in dataset.samples if sample.label == label]
    return leave_out(dataset, members, kind, f"of class '{label}', {why}")


def require_classes(dataset: Dataset, options: DataOptions) -> Dataset:
    """Leave out the images with no class or too small a one, and refuse data with no class at all."""
    classes = dataset.classes
    if not any(sample.label for sample in dataset.samples):
        raise InputError(f"The images in '{dataset.root}' have no classes. {_how_to_label(dataset)}")
    where = "with an empty label" if options.labels else "that lie in no class folder"
    dataset = leave_out(dataset, [s.id for s in dataset.samples if not s.label], "unlabelled", where)
    for label, size in classes.items():
        if size < options.smallest_class:
            why = f"which has fewer than data.smallest_class={options.smallest_class}"
            dataset = _without_class(dataset, label, "small_class", why)
    return dataset


def note_empty_folders(dataset: Dataset, outputs: Iterable[str]) -> Dataset:
    """Point out a folder that stands among the class folders but gives no image, and holds no output."""
    used = {image.partition("/")[0] for image in (*dataset.ids, *outputs)}
    used.update(file.partition("/")[0] for finding in dataset.findings for file in finding.files)
    beside_classes = any(sample.id.partition("/")[0].strip() == sample.label for sample in dataset.samples)
    folders = (path.name for path in dataset.root.iterdir() if beside_classes and path.is_dir())
    empty = sorted(name for name in folders if name not in used and not is_clutter(name, True))
    message = f"No image was found in these folders, so they are not classes: {abridge(empty)}."
    return dataset.noting(Finding("empty_folder", message, tuple(empty))) if empty else dataset


def _how_to_label(dataset: Dataset) -> str:
    tables = [name for name in dataset.files if name.casefold().endswith(tuple(TABLE_SUFFIXES))]
    tables = [name for name in tables if not is_clutter(name) and not name.casefold().endswith(".txt")]
    table = f"'{dataset.root / tables[0]}'" if tables else "FILE"
    return f"Put each class in a folder of its own, or label the images with --labels {table}."
