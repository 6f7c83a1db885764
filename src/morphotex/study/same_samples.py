"""Which of two runs' held-out samples are the same, whether each run read images or a table."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from morphotex.data.groups import components
from morphotex.data.matching import FileIndex
from morphotex.errors import count
from morphotex.study.pairing import CHAMPIONS, FEW, shared_samples
from morphotex.study.record import Record

#: Fewer names than this may be the same by accident.
_FEWEST_NAMES = 10
_PLACE = re.compile(r"row \d+")


@dataclass(frozen=True)
class Answered:
    """A run's record and `sample_table`, which in format 1 has no ``content`` or ``target``."""

    record: Record
    folds: pd.DataFrame

    @cached_property
    def samples(self) -> pd.DataFrame:
        return self.folds[self.folds["fold"] >= 0].set_index("sample", drop=False).rename_axis(None)

    @cached_property
    def has_names(self) -> bool:
        return not all(map(_PLACE.fullmatch, self.samples["sample"]))


@dataclass(frozen=True)
class Match:
    """The same samples, by their names in each run. ``note`` qualifies that, or says why there are none."""

    first: tuple[str, ...] = ()
    second: tuple[str, ...] = ()
    note: str = ""

    def __len__(self) -> int:
        return len(self.first)

    def aligned(self, first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the runs' outcomes row for row. Samples share a group if they do in either run."""
        first, second = (
            table.set_index("sample").loc[list(names)].reset_index()
            for table, names in ((first, self.first), (second, self.second))
        )
        own, other = (pd.factorize(table["group"], sort=True)[0] for table in (first, second))
        groups = components(2 * len(self), np.column_stack([own, len(self) + other]))[own]
        return first.assign(group=groups), second.assign(group=groups)


def same_samples(first: Answered, second: Answered, *, by_name: bool = False) -> Match:
    """Match images by their content and a table's rows by their names. Those with two labels are left out."""
    tables = first.record.reads_table + second.record.reads_table
    hashed = "content" in first.folds and "content" in second.folds
    namesakes = first.samples.index.intersection(second.samples.index)
    if first.record.data.version == second.record.data.version and (tables == 2 or not hashed):
        return _with_same_labels(first, second, {name: name for name in namesakes})
    if by_name or (tables and first.has_names and second.has_names):
        pairs = _by_name(first, second)
        if len(pairs) < min(_FEWEST_NAMES, len(first.samples), len(second.samples)):
            return _unshared(first, second)
        # Any two tables may count their rows 1, 2, 3, with the classes in the same order.
        strict = not by_name and all(map(str.isdecimal, pairs))
        return _with_same_labels(first, second, pairs, "Their samples were matched by name.", strict=strict)
    pairs = _by_content(first, second) if hashed and tables != 1 else {}
    if tables and not pairs:
        return Match(note="Nothing names the rows of a table. Give it a column such as 'id' or 'file'.")
    if tables or not len(doubtful := namesakes.difference(list(pairs)).difference(list(pairs.values()))):
        return _with_same_labels(first, second, pairs)
    note = (
        f"The same name, such as '{doubtful[0]}', is not known to mean the same images in "
        f"{count(len(doubtful), 'sample')}. If it does mean the same patient, add --by-name."
    )
    return _with_same_labels(first, second, pairs, note) if pairs else Match(note=note)


def _unshared(first: Answered, second: Answered) -> Match:
    if first.record.by_case != second.record.by_case and not (
        first.record.reads_table or second.record.reads_table
    ):
        return Match(note="One answers for cases, and the other for images.")
    own, other = (run.samples.index[0] for run in (first, second))
    return Match(note=f"They answer other samples, such as '{own}' and '{other}'.")


def _by_name(first: Answered, second: Answered) -> dict[str, str]:
    """Match as a label table finds its files: by a path, a file's name or its stem."""
    if second.record.reads_table < first.record.reads_table:
        return {own: other for other, own in _by_name(second, first).items()}
    names = list(second.samples.index)
    is_files = not (first.record.reads_table or first.record.by_case)
    # Among all its samples, so that a name cannot pass to a namesake of one that was only trained on.
    found = FileIndex(first.folds["sample"], suffixes=is_files).match(names, {})
    claims = Counter(found.values())
    return {own: names[row] for row, own in found.items() if claims[own] == 1 and own in first.samples.index}


def _by_content(first: Answered, second: Answered) -> dict[str, str]:
    tables = [run.samples for run in (first, second)]
    if not tables[0]["content"].isin(tables[1]["content"]).any():
        return {}
    if is_table := first.record.reads_table:
        # Rows of a few coarse values are equal by accident, so these must also lie in the same place.
        tables = [
            each.assign(
                content=each["content"] + each["sample"].where(each["content"].duplicated(keep=False), "")
            )
            for each in tables
        ]
    shared = shared_samples(*tables)
    if is_table and len(shared) < (1 - FEW) * min(map(len, tables)):
        return {}
    return dict(zip(shared["sample"], shared["sample" + CHAMPIONS], strict=True))


def _with_same_labels(
    first: Answered, second: Answered, pairs: dict[str, str], note: str = "", *, strict: bool = False
) -> Match:
    if not pairs:
        return _unshared(first, second)
    own, other = first.samples.loc[list(pairs)], second.samples.loc[list(pairs.values())]
    column = "target" if "target" in own and "target" in other else "label"
    if column == "label" and not (first.record.classes or first.record.shares_data_with(second.record)):
        return Match(
            note="A run of an earlier release does not say whether its masks or boxes were the same."
        )
    differs = own[column].to_numpy() != other[column].to_numpy()
    if differs.any():
        row = differs.argmax()
        labels = own["label"].iloc[row], other["label"].iloc[row]
        example = f"'{own.index[row]}'" + (" ('{}' and '{}')".format(*labels) if len(set(labels)) > 1 else "")
        said = f"The labels differ in {differs.sum()} of {len(pairs)} shared samples, such as {example}"
        # With a rare class, most labels agree even between strangers.
        by_chance = 1 - np.sum(
            own[column].value_counts(normalize=True) * other[column].value_counts(normalize=True)
        )
        if strict or differs.mean() > FEW * min(1, 2 * by_chance):
            return Match(note=f"{said}.")
        note = f"{note} {said}; these are left out.".strip()
    return Match(tuple(own.index[~differs]), tuple(other.index[~differs]), note)
