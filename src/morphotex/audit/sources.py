"""Group the samples by a part of their names, or a column, that behaves like a patient."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from morphotex.audit import names
from morphotex.audit.resemblance import (
    Closeness,
    agreement,
    closeness,
    closeness_across_classes,
    codes,
    correlations,
    crossed,
)
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import join_groups, sample_names
from morphotex.data.tables.training import without_column
from morphotex.errors import abridge, count
from morphotex.io.tables.cells import as_text, is_missing_number

#: Names are tried on so many samples, in runs of neighbours so that a patient keeps several.
_MOST_NAMES, _RUN = 2000, 40
_MOST_COLUMNS = 8
_ROUNDS = 2
_FEWEST_GROUPS = 5
_SIGNIFICANCE = 4.5
#: With fewer values than this, a part is as likely a subtype or a site, and needs firmer evidence.
_FEW = 10
#: So many values of so few samples each are patients or the like even if their classes vary.
_MANY, _SMALL = 20, 12
_PURE = 0.75
#: More evidence than any resemblance gives.
_CERTAIN = 1e9
_LARGEST_SHARE = 0.3
#: The closeness that is asked of a feature; and of few values, mixed classes, or data that has groups.
_CLEAR, _PLAIN = 0.4, 0.7
#: Columns that are correlated more than this say the same thing.
_TWINS = 0.9


@dataclass(frozen=True)
class Source:
    """A column, or a pattern for the names, and its value for each sample; "" where it has none."""

    option: str
    text: str
    values: np.ndarray
    #: Its place among a table's features, if it is one.
    feature: int | None = None

    @cached_property
    def numbers(self) -> np.ndarray | None:
        try:
            return np.where(self.values == "", "nan", self.values).astype(float)
        except ValueError:
            return None

    @cached_property
    def keys(self) -> np.ndarray:
        """The values numbered in their order, with a number of its own for each sample that has none."""
        keys = codes(self.values) if self.numbers is None else np.unique(self.numbers, return_inverse=True)[1]
        return np.where(self.values == "", len(keys) + np.arange(len(keys)), keys)

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.values.tolist()) - {""}


def group_sources(dataset: Dataset, points: np.ndarray, owners: np.ndarray | None = None) -> Dataset:
    """Join the samples of what behaves most like a patient. ``owners`` gives each coordinate's feature."""
    y, groups = codes(dataset.strata), distinct_rows(dataset)
    rows, was_grouped = _neighbouring_rows(called := sample_names(dataset)), is_grouped(codes(dataset.groups))
    parts, columns = list(_parts(called, rows, files=not dataset.table)), _columns(dataset, y, groups)
    for _ in range(_ROUNDS):
        on_some = _Judge(points[rows], codes(y[rows]), codes(groups[rows]), was_grouped, owners)
        on_all = _Judge(points, y, groups, was_grouped, owners)
        evidence = [on_all.column(each) for each in columns] + [on_some.part(each, parts) for each in parts]
        if not any(evidence):
            break
        dataset, was_grouped = _joined(dataset, [*columns, *parts][np.argmax(evidence)]), True
        columns, groups = [each for each in columns if each.feature is None], distinct_rows(dataset)
    return dataset


def distinct_rows(dataset: Dataset) -> np.ndarray:
    """Count equal rows as one: they share every measurement, which makes none of those a patient."""
    digests = {sample.id: sample.digest for sample in dataset.samples} if dataset.table else {}
    return codes(
        (join_groups(dataset, digests) if len(set(digests.values())) < len(digests) else dataset).groups
    )


def is_grouped(groups: np.ndarray) -> bool:
    """Say whether more than the odd copy shares its group."""
    return groups.max() + 1 < 0.8 * len(groups)


def related(what: str, groups: int, why: str, files: tuple[str, ...] = ()) -> Finding:
    """Say what was joined and why, and how to undo it."""
    message = (
        f"{what} are kept on the same side of every split, which gives {count(groups, 'group')}: {why}. "
        "If they are independent, set data.infer_groups=false."
    )
    return Finding("related", message, files)


def few_groups(listed: Dataset, kept: Dataset) -> Finding | None:
    """Report a class that the audit has shown to be a handful of patients."""
    if kept.target.ordered:
        before, after = (len(set(each.groups)) for each in (listed, kept))
        message = (
            f"The {len(kept)} samples come from only {count(after, 'independent group')}, too few to say how "
            f"a model does on new ones. Add others, to at least {2 * _FEWEST_GROUPS}."
        )
        return Finding("few_groups", message) if after < 2 * _FEWEST_GROUPS and 2 * after <= before else None
    for label in kept.target.classes():
        before, after = (len(set(each.groups[each.labels == label])) for each in (listed, kept))
        if after < _FEWEST_GROUPS and 2 * after <= before:
            message = (
                f"The {kept.classes[label]} samples of the class '{label}' come from only "
                f"{count(after, 'independent group')}, too few to say how a model does on "
                f"new ones. Add others, to at least {_FEWEST_GROUPS} in each class."
            )
            return Finding("few_groups", message)
    return None


@dataclass(frozen=True)
class _Judge:
    """Weighs the evidence that a source is a patient; 0 if there is not enough."""

    points: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    was_grouped: bool
    owners: np.ndarray | None

    def part(self, source: Source, others: list[Source]) -> float:
        holds_groups = crossed(source.keys, self.groups).max() == self.groups.max()
        if names.name_people(source.distinct) and (holds_groups or not self.was_grouped):
            # Of `pt3` and `day1_pt3`, the patient is the coarser.
            return _CERTAIN / len(source.distinct) * _joins(source.keys, self.groups, share=0)
        if not _joins(source.keys, self.groups) or names.name_settings(source.distinct):
            return 0
        numbered = all(re.search(r"\d", value) for value in source.distinct)
        is_few = len(source.distinct) < _FEW
        if not _could_leak(self.y, source.keys, self.groups) or (is_few and not numbered):
            return 0
        found = closeness(self.points, self.y, source.keys, self.groups)
        evidence = _evidence(found, _PLAIN if is_few or self.was_grouped else 0)
        splits = (self._is_needless_split(source, other, found) for other in others)
        return 0 if evidence and any(splits) else evidence

    def column(self, source: Source) -> float:
        points = self.points
        if self.owners is not None and source.feature is not None:
            own = self.owners == source.feature
            points = points[:, ~own & (correlations(points, own.argmax()) < _TWINS)]
        found = closeness(points, self.y, source.keys, self.groups, ordered=source.numbers is not None)
        if self.was_grouped or source.feature is None:
            return _evidence(found, _PLAIN * self.was_grouped)
        kappa = agreement(self.y, source.keys, self.groups)
        evidence = _evidence(found, _CLEAR if kappa >= _PURE else _PLAIN)
        return evidence or (source.numbers is not None and is_arbitrary(self.y, source.keys, self.groups))

    def _is_needless_split(self, source: Source, other: Source, found: Closeness) -> bool:
        """Tell ``a/1`` and ``b/1`` as two patients from one patient, view or scale in two folders."""
        cells = len(source.distinct)
        is_bare = {value.rpartition("/")[2] for value in source.distinct} == other.distinct
        if is_bare and len(other.distinct) < cells and agreement(self.y, other.keys, self.groups) >= _PURE:
            return True
        if 1.5 * len(other.distinct) > cells or (crossed(self.y, other.keys) != codes(source.keys)).any():
            return False
        if cells < _FEW or names.name_settings(other.distinct):
            return True
        # The samples of a cell vary together, so two cells make only one independent pair.
        accident = 2.5 / np.sqrt(1.5 * cells)
        return closeness_across_classes(self.points, self.y, other.keys) > min(found.value / 2, accident)


def is_arbitrary(y: np.ndarray, keys: np.ndarray, groups: np.ndarray) -> bool:
    """Say whether each of the ordered keys keeps to a class, yet tells nothing of the next one's."""
    _, firsts, sizes = np.unique(keys, return_index=True, return_counts=True)
    if (sizes > 1).sum() < _MANY or agreement(y, keys, groups) < 0.95:
        return False
    return agreement(y[firsts], np.arange(len(firsts)) // 2, firsts) < _CLEAR


def _evidence(found: Closeness, needed: float) -> float:
    """Of a patient's part and one that mixes several patients, the closer must win."""
    return found.z * found.value if found.z >= _SIGNIFICANCE and found.value >= needed else 0


def _joins(keys: np.ndarray, groups: np.ndarray, share: float = 0.05) -> bool:
    """Say whether more than a share of the groups would be merged into others."""
    return crossed(keys, groups).max() - codes(keys).max() > share * (groups.max() + 1)


def _could_leak(y: np.ndarray, keys: np.ndarray, groups: np.ndarray) -> bool:
    """Say whether the keys divide the samples as patients would: finely, or with a class for each."""
    sizes = np.bincount(codes(keys))
    # Holding out a group that is much of the data lowers a score for want of training samples alone.
    if len(sizes) >= _FEW and sizes.max() > _LARGEST_SHARE * len(keys):
        return False
    is_fine = len(sizes) >= _MANY and sizes.mean() <= _SMALL and sizes.max() <= 0.1 * len(keys)
    return is_fine or agreement(y, keys, groups) >= _PURE


def _neighbouring_rows(called: list[str]) -> np.ndarray:
    if len(called) <= _MOST_NAMES:
        return np.arange(len(called))
    runs = np.random.default_rng(0).permutation(len(called) // _RUN)[: _MOST_NAMES // _RUN]
    by_name = np.argsort([name.rpartition("/")[2] for name in called], kind="stable")
    return np.sort(by_name[(runs[:, None] * _RUN + np.arange(_RUN)).ravel()])


def _parts(called: list[str], rows: np.ndarray, *, files: bool) -> Iterator[Source]:
    """Yield a source for each different way in which a pattern divides the names at ``rows``."""
    ids = [called[row] for row in rows]
    tried: dict[bytes, Source] = {}
    for pattern in names.patterns(ids, files=files):
        source = Source("group_pattern", pattern, np.array(names.captures(ids, pattern)))
        if len(source.distinct) > 1:
            first = tried.setdefault(key := codes(source.keys).tobytes(), source)
            if names.name_people(source.distinct) and not names.name_people(first.distinct):
                tried[key] = source
    yield from tried.values()


def _columns(dataset: Dataset, y: np.ndarray, groups: np.ndarray) -> list[Source]:
    """Return the columns whose values recur as patients do, those that keep most to one class first."""
    found: list[tuple[float, int, Source]] = []
    for source in (*_further_columns(dataset), *_coded_features(dataset)):
        values = len(source.distinct)
        # A feature with a few values of many rows each is a category, however well it sorts them.
        fewest = _FEW if source.feature is None else max(_FEW, min(3 * _FEW, np.sqrt(len(y))))
        if values < fewest or names.heads_setting(source.text):
            continue
        if _joins(source.keys, groups) and _could_leak(y, source.keys, groups):
            found.append((-agreement(y, source.keys, groups), len(found), source))
    return [source for *_, source in sorted(found)[:_MOST_COLUMNS]]


def _further_columns(dataset: Dataset) -> Iterator[Source]:
    for name in dict.fromkeys(name for sample in dataset.samples for name in sample.extras):
        cells = [sample.extras.get(name, "") for sample in dataset.samples]
        yield Source("group", name, np.array(["" if is_missing_number(cell) else cell for cell in cells]))


def _coded_features(dataset: Dataset) -> Iterator[Source]:
    """Yield the features of a table that hold text or whole numbers, and are nearly all filled in."""
    if not dataset.table or len(dataset.table.columns) < 2:
        return
    for index, (column, values) in enumerate(zip(dataset.table.columns, dataset.table.values.T, strict=True)):
        known = values[~np.isnan(values)]
        if len(known) >= 0.95 * len(values) and not (known % 1).any():
            distinct, places = np.unique(values, return_inverse=True)
            words = [
                column.categories[int(v)] if column.categories and v >= 0 else as_text(v) for v in distinct
            ]
            yield Source("group", column.name, np.array(words)[places], index)


def _joined(dataset: Dataset, source: Source) -> Dataset:
    """Group by the source, and make it the data's option, so that a model's test data is read alike."""
    text, values = source.text, source.values.tolist()
    if source.option == "group":
        what = f"Samples with the same '{text}'"
    else:
        values = names.captures(sample_names(dataset), text)
        what = f"Samples whose names share a part ({abridge(list(dict.fromkeys(filter(None, values))), 3)})"
    dataset = join_groups(dataset, dict(zip(dataset.ids, values, strict=True)))
    why = "they are alike as a patient's samples are"
    if source.option == "group_pattern" and names.name_people(source.distinct):
        why = "that part names a patient"
    if source.feature is not None:
        dataset, why = without_column(dataset, source.feature), f"{why}, so the column is not a feature"
    if getattr(dataset.options, source.option) is None and (all(values) or source.feature is not None):
        dataset = replace(dataset, options=dataset.options.model_copy(update={source.option: text}))
        why += f" (as with {shlex.join(['--' + source.option.replace('_', '-'), text])})"
    return dataset.noting(related(what, len(set(dataset.groups)), why))
