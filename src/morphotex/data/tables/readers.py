"""The calls of the people whom a model is compared with, from the columns that ``--reader`` names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from morphotex.data.classes import new_names
from morphotex.data.dataset import Dataset
from morphotex.data.scales import label_numbers
from morphotex.data.tables import roles
from morphotex.data.tables.features import not_a_number, number_labels
from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import as_text, is_missing, match_names, truth
from morphotex.io.tables.sheet import Sheet


def attach_calls(
    dataset: Dataset, sheet: Sheet, rows: Mapping[str, list[int]], readers: Sequence[str]
) -> Dataset:
    """Give each sample every reader's call, which is read as a label is."""
    for reader in readers:
        if all(is_missing(sheet.cells[reader][row]) for name in dataset.ids for row in rows.get(name, ())):
            raise InputError(
                f"Column '{reader}' of '{sheet.name}' has no call. Fill it in, or take it out of --reader."
            )
    read = roles.class_names if dataset.target_type.categorical else _numbers
    calls = {reader: read(sheet, reader) for reader in readers}
    return dataset.with_samples(
        replace(s, calls={r: agreed_call(r, s.id, (calls[r][n] for n in rows.get(s.id, ()))) for r in calls})
        for s in dataset.samples
    )


def _numbers(sheet: Sheet, reader: str) -> list[str]:
    if len(worded := sheet.numbers(reader)[1]):
        raise InputError(not_a_number(sheet, reader, worded[0]))
    return number_labels(sheet, reader, [])


def agreed_call(reader: str, sample: str, calls: Iterable[str]) -> str:
    """Return a reader's one call for several rows or images; it need be typed on only one."""
    if len(made := sorted(set(calls) - {""})) > 1:
        raise InputError(
            f"The reader '{reader}' has several calls for '{sample}': {abridge(made)}. The model gives it "
            "one answer, so give it one call, and each further reading a column of its own."
        )
    return "".join(made)


def _distinct_calls(dataset: Dataset) -> set[str]:
    return {call for sample in dataset.samples for call in sample.calls.values()} - {""}


def classes_called(
    dataset: Dataset, classes: Sequence[str], omitted: Sequence[str] = (), hint: str = ""
) -> dict[str, str]:
    """Return the class that each call means, with ``data.classes`` applied as it is to labels.

    ``hint`` ends the message about a call that is no class.
    """
    renamed = new_names(_distinct_calls(dataset), dataset.options)
    meant = match_names(renamed.values(), omitted) | match_names(renamed.values(), classes)
    if len(answers := {truth(name): name for name in classes}) == len(classes) == 2 and None not in answers:
        meant = {call: answers[truth(call)] for call in renamed.values() if truth(call) is not None} | meant
    known = {call: meant[name] for call, name in renamed.items() if name in meant}
    if unknown := renamed.keys() - known.keys():
        sample, reader, call = next(
            (s.id, *c) for s in dataset.samples for c in s.calls.items() if c[1] in unknown
        )
        others = f" The same goes for {abridge(sorted(rest))}." if (rest := unknown - {call}) else ""
        raise InputError(
            f"The reader '{reader}' calls '{sample}' '{call}', which is no class. Write one of "
            f"{abridge(classes, 20)}, or say which it means with data.classes, or empty the cell to leave "
            f"the sample out of that reader's score.{others}{hint}"
        )
    return known


def numbers_called(dataset: Dataset) -> dict[str, str]:
    """Return the number that each call means, in data that was read before its task was known."""
    if (numbers := label_numbers(calls := _distinct_calls(dataset))) is None:
        raise InputError(
            f"The readers' calls are not plainly numbers: {abridge(sorted(calls))}. Write a number in each "
            "cell, or leave it empty."
        )
    return {call: str(as_text(number)) for call, number in numbers.items()}


def with_calls_renamed(dataset: Dataset, names: Mapping[str, str]) -> Dataset:
    """Replace the calls that are in ``names``."""
    if all(old == new for old, new in names.items()):
        return dataset
    return dataset.with_samples(
        replace(s, calls={reader: names.get(call, call) for reader, call in s.calls.items()})
        for s in dataset.samples
    )
