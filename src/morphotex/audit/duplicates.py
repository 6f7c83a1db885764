"""Keep copies on one side of every split, and leave out a sample that has two labels."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from morphotex.audit.backgrounds import background_finding, backgrounds
from morphotex.audit.copies import Fingerprints, copies
from morphotex.audit.rows import distinctive
from morphotex.audit.views import group_views, picture_links
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding, Kind
from morphotex.data.groups import components, join_groups
from morphotex.errors import InputError, abridge, count
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.summaries import greys, volume_keys
from morphotex.pixels import foreground

#: Past this many sets of copies, they share one finding.
_MOST_FINDINGS = 10
_MOST_ALTERED = 0.25
#: So much of a drawing is one grey level exactly.
_FLAT_SHARE = 0.8


def group_image_copies(extractor: Extractor, dataset: Dataset, records: np.ndarray) -> Dataset:
    """Group copies and other views, and leave out the conflicts. ``records`` are of the whole files."""
    _, firsts, file_of = np.unique(_contents(dataset, records), return_index=True, return_inverse=True)
    pairs = copies(Fingerprints.of(records, firsts))
    ids, number = np.array(dataset.ids), dict(zip(dataset.ids, file_of.tolist(), strict=True))
    links = picture_links(extractor, dataset, records) if dataset.options.infer_groups else []
    views = np.array([number[name] for link in links for name in link], np.intp).reshape(-1, 2)
    pictures = components(len(firsts), np.vstack([pairs, views]))[file_of]
    is_background = backgrounds(dataset, records, pictures)
    sets = [
        rows
        for rows in _members(components(len(firsts), pairs)[file_of])
        if len({dataset.samples[row].path for row in rows}) > 1
    ]
    conflicts = [same for rows in sets for same in _conflicts(dataset, records, rows, altered=True)]
    altered = [rows for rows in conflicts if len(set(file_of[rows])) > 1]
    # If many pictures are altered copies from another class, the alteration is what defines the classes.
    if len(altered) > 2 and sum(map(len, altered)) > _MOST_ALTERED * len(dataset):
        conflicts = [same for rows in conflicts for same in _conflicts(dataset, records, rows, altered=False)]
    sets = [[row for row in rows if not is_background[row]] for rows in sets]
    grouped = _grouped(dataset, sets, conflicts, "picture")
    # A sample that was left out may still be what links two others.
    is_view = np.isin(pictures, pictures[firsts[views]]) & ~is_background
    grouped = group_views(grouped, dict(zip(ids[is_view].tolist(), pictures[is_view].tolist(), strict=True)))
    return grouped.noting(background_finding(sorted(set(ids[is_background].tolist()) & set(grouped.ids))))


def _contents(dataset: Dataset, records: np.ndarray) -> list[str]:
    return volume_keys(records) if dataset.decoding.shape else [sample.digest for sample in dataset.samples]


def group_row_copies(dataset: Dataset) -> Dataset:
    """Do the same for a table. Rows that could be equal by chance are not copies."""
    assert dataset.table
    sets = _members(np.unique([sample.digest for sample in dataset.samples], return_inverse=True)[1])
    if sets:
        plain = distinctive(dataset.table.values)
        sets = [rows for rows in sets if plain[rows[0]]]
    return _grouped(dataset, sets, [rows for rows in sets if _disagree(dataset, rows)], "row")


def require_every_class_left(listed: Dataset, kept: Dataset) -> None:
    """Stop if label conflicts have taken the whole of a class."""
    conflicts = {name: f.message for f in kept.findings if f.kind == "label_conflict" for name in f.files}
    lost = listed.classes.keys() - kept.classes.keys()
    for sample in listed.samples:
        if sample.id in conflicts and sample.label in lost:
            raise InputError(
                f"Nothing is left of the class '{sample.label}': its samples, such as '{sample.id}', "
                f"also have other labels. {conflicts[sample.id]}"
            )


def split_leak(dataset: Dataset) -> Finding | None:
    """Report the groups that lie in more than one part of a given split."""
    parts: dict[str, set[str]] = {}
    for sample in dataset.samples:
        if sample.part:
            parts.setdefault(sample.group, set()).add(sample.part)
    leaking = sorted((s.group, s.id) for s in dataset.samples if len(parts.get(s.group, ())) > 1)
    message = (
        f"The given split leaks: {count(len(leaking), 'sample')} share a patient, source or picture with "
        "another of its parts, so a score on it as it stands is too good. Morphotex never tests across them."
    )
    return Finding("split_leak", message, tuple(name for _, name in leaking)) if leaking else None


def _members(numbers: np.ndarray) -> list[list[int]]:
    """Return the rows of each number that occurs more than once, in order of first occurrence."""
    members: dict[int, list[int]] = {}
    for row in np.flatnonzero(np.bincount(numbers)[numbers] > 1).tolist():
        members.setdefault(numbers[row], []).append(row)
    return list(members.values())


def _disagree(dataset: Dataset, rows: list[int]) -> bool:
    return len({dataset.samples[row].label for row in rows} - {""}) > 1


def _conflicts(
    dataset: Dataset, records: np.ndarray, rows: list[int], *, altered: bool
) -> Iterator[list[int]]:
    """Yield those of a set of copies that show the same thing under different labels.

    Copies with equal pixels always count; others may, if ``altered``.
    """
    samples = dataset.samples
    for region in dict.fromkeys(samples[row].region for row in rows):
        same = [row for row in rows if samples[row].region == region]
        if not _disagree(dataset, same):
            continue
        alike = altered and _same_tone(records[same]) and not _drawings(records[same])
        for part in [same] if alike else _equal_pixels(records, same):
            if _disagree(dataset, part) and not _other_objects(dataset, records, part):
                yield part


def _equal_pixels(records: np.ndarray, rows: list[int]) -> list[list[int]]:
    measures = np.hstack(
        [records[field][rows].reshape(len(rows), -1) for field in ("thumbnail", "sums", "appearance")]
    )
    numbers = np.unique(measures, axis=0, return_inverse=True)[1].ravel()
    return [[rows[position] for position in positions] for positions in _members(numbers)]


def _drawings(records: np.ndarray) -> bool:
    """Drawings have no noise, so a shape may by chance be a turned copy of one in another class."""
    thumbnails = records["thumbnail"]
    flat = thumbnails == np.median(thumbnails, axis=(1, 2), keepdims=True)
    return bool(flat.mean(axis=(1, 2)).min() >= _FLAT_SHARE)


def _same_tone(records: np.ndarray) -> bool:
    """A picture made brighter or recoloured may be meant as another class."""
    colours, contrasts = records["colours"].mean(axis=(1, 2)), greys(records).std(axis=(1, 2))
    return bool(np.ptp(colours, axis=0).max() <= 3 and np.ptp(contrasts) <= 1 + contrasts.max() / 3)


def _other_objects(dataset: Dataset, records: np.ndarray, rows: list[int]) -> bool:
    """One file may be listed once for each of its objects, with that object's mask and class."""
    own = dataset.subset(rows)
    if len(set(_contents(own, records[rows]))) > 1 or not all(sample.mask for sample in own.samples):
        return False
    masks = (sample.image.open(dataset.decoding)[1] for sample in own.samples)
    shapes = [np.flatnonzero(foreground(mask.array)) for mask in masks if mask is not None]
    return all(
        2 * len(np.intersect1d(first, second, assume_unique=True)) < min(len(first), len(second))
        for first, second in combinations(shapes, 2)
    )


def _grouped(dataset: Dataset, sets: list[list[int]], conflicts: list[list[int]], noun: str) -> Dataset:
    if not sets:
        return dataset
    ids, dropped = dataset.ids, {row for rows in conflicts for row in rows}

    def names(rows: list[int]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(ids[row] for row in rows))

    findings = _findings(
        "label_conflict",
        [names(rows) for rows in conflicts],
        f"One {noun} has different labels, so it was left out: {{}}. Keep it under the right one.",
        f"{len(conflicts)} {noun}s each have different labels, so they were left out. Keep each under one.",
    )
    kept = [left for rows in sets if len(left := [row for row in rows if row not in dropped]) > 1]
    findings += _findings(
        "duplicate",
        [names(rows) for rows in kept],
        f"Copies of one {noun} are kept on the same side of every split: {{}}.",
        f"{len(kept)} {noun}s have copies. Each is kept with its copies on the same side of every split.",
    )
    joined = join_groups(dataset, {ids[row]: ids[rows[0]] for rows in kept for row in rows})
    return joined.subset(row for row in range(len(ids)) if row not in dropped).noting(*findings)


def _findings(kind: Kind, sets: list[tuple[str, ...]], each: str, many: str) -> list[Finding]:
    if len(sets) > _MOST_FINDINGS:
        return [Finding(kind, many, tuple(name for names in sets for name in names))]
    return [Finding(kind, each.format(abridge(f"'{name}'" for name in names)), names) for names in sets]
