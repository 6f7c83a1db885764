"""A table file as a labelled data set."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from morphotex.columns import Columns
from morphotex.data.dataset import Dataset, Table
from morphotex.data.findings import Finding, Kind
from morphotex.data.groups import join_groups, pattern_keys
from morphotex.data.options import DataOptions
from morphotex.data.parts import part_name
from morphotex.data.sample import Sample
from morphotex.data.tables import roles
from morphotex.data.tables.accessions import accession_numbers
from morphotex.data.tables.features import number_labels, read_feature, spelling_findings
from morphotex.data.tables.rows import match_rows
from morphotex.data.tables.stated import attach_site_and_readers, without_site_and_readers
from morphotex.data.targets import Classes, Target, number_ranges
from morphotex.errors import ConfigError, InputError, abridge
from morphotex.io.tables.cells import merge_spellings
from morphotex.io.tables.sheet import Sheet, read_sheet


def read_table(
    options: DataOptions, version: str, files: Mapping[str, str], target: type[Target] = Classes
) -> Dataset:
    """Read ``options.path``, a row per sample. Columns that would only leak or mislead are left out."""
    assert options.path is not None
    for option in (
        "labels",
        "masks",
        "regions",
        "case",
        "case_pattern",
        "columns",
        "channel",
        "channel_pattern",
    ):
        if getattr(options, option) is not None:
            raise ConfigError(
                f"--{option.replace('_', '-')} is for a folder of images, but '{options.path.name}' is a "
                "table. Use --label COLUMN and --group COLUMN."
            )
    sheet = without_site_and_readers(whole := read_sheet(options.path, options.encoding), options)
    findings = [Finding("table_layout", note) for note in sheet.notes]
    label = roles.label_column(sheet, options.label)
    others = [name for name in sheet.cells if name != label]
    every_id = roles.row_names(sheet, others)
    labels = roles.class_names(sheet, label) if target.categorical else number_labels(sheet, label, findings)
    sheet, ids, labels = _labelled_rows(sheet, label, labels, every_id, findings)
    if target.categorical:
        _check_classes(sheet, label, findings)
    grouping = _group_columns(sheet, options, label, labels, findings)
    keys = [_group_keys(sheet, name, ids, findings) for name in grouping]
    split = roles.split_column(sheet, others)
    parts = list(map(part_name, sheet.cells[split])) if split else [""] * len(sheet)
    others = [name for name in others if name not in (*grouping, split)]
    strata = labels if target.categorical else number_ranges(np.array(labels, float), ids).tolist()
    table, identifiers = _features(sheet, others, strata, findings)
    # The audit looks for patients in them.
    further = {name: sheet.cells[name] for name in identifiers if list(sheet.cells[name]) != ids}
    extras = ({name: cells[row] for name, cells in further.items()} for row in range(len(sheet)))
    groups = [keys[0].get(name, f"({name})") for name in ids] if keys else ids
    rows = zip(ids, labels, groups, map(_digest, table.values), parts, extras, strict=True)
    samples = tuple(
        Sample(name, kind, group, digest, part=part, extras=own)
        for name, kind, group, digest, part, own in rows
    )
    dataset = Dataset(
        options.path.stem, options.path, version, files, samples, tuple(findings), table, target_type=target
    )
    dataset = attach_site_and_readers(dataset, whole, {name: [n] for n, name in enumerate(every_id)}, options)
    if options.group_pattern is not None:
        dataset = join_groups(dataset, pattern_keys(dataset, options.group_pattern))
    return join_groups(dataset, keys[1]) if len(keys) > 1 else dataset


def without_column(dataset: Dataset, index: int) -> Dataset:
    """Return a table as if it had been read without one of its features."""
    assert dataset.table
    columns = [column for place, column in enumerate(dataset.table.columns) if place != index]
    return _with_table(dataset, dataset.samples, Table(np.delete(dataset.table.values, index, 1), columns))


def with_columns(dataset: Dataset, columns: Columns) -> Dataset:
    """Read a labelled table again with a saved model's features. Rows that cannot be read are left out."""
    sheet = read_sheet(dataset.root, dataset.options.encoding)
    rest = without_site_and_readers(sheet, dataset.options)
    label = roles.label_column(rest, dataset.options.label)
    ids = roles.row_names(rest, (name for name in rest.cells if name != label))
    row_of = {name: row for row, name in enumerate(ids)}
    rows = match_rows(sheet, columns)
    kept = [sample for sample in dataset.samples if row_of[sample.id] not in rows.errors]
    if not kept:
        raise InputError(f"No row can be scored. {next(iter(rows.errors.values()))}")
    findings = []
    problems: dict[Kind, dict[int, str]] = {"unreadable": rows.errors, "unseen_category": rows.notes}
    for kind, messages in problems.items():
        if affected := tuple(name for name in dataset.ids if row_of[name] in messages):
            findings.append(Finding(kind, messages[row_of[affected[0]]], affected))
    values = rows.values[[row_of[sample.id] for sample in kept]]
    return _with_table(dataset, kept, Table(values, columns)).noting(*findings)


def _with_table(dataset: Dataset, samples: Sequence[Sample], table: Table) -> Dataset:
    rows = zip(samples, table.values, strict=True)
    return replace(dataset, samples=tuple(replace(s, digest=_digest(row)) for s, row in rows), table=table)


def _digest(row: np.ndarray) -> str:
    return hashlib.md5(row.tobytes(), usedforsecurity=False).hexdigest()


def _labelled_rows(
    sheet: Sheet, label: str, labels: list[str], ids: list[str], findings: list[Finding]
) -> tuple[Sheet, list[str], list[str]]:
    kept = [row for row, name in enumerate(labels) if name]
    if len(kept) == len(sheet):
        return sheet, ids, labels
    left_out = sorted(set(range(len(sheet))) - set(kept))
    lines = abridge(sheet.lines[row] for row in left_out)
    message = f"Left out {len(left_out)} of {len(sheet)} rows, which have no '{label}': line {lines}."
    findings.append(Finding("unlabelled", message, tuple(ids[row] for row in left_out)))
    return sheet.subset(kept), [ids[row] for row in kept], [labels[row] for row in kept]


def _check_classes(sheet: Sheet, label: str, findings: list[Finding]) -> None:
    spellings = merge_spellings(sheet.cells[label])
    classes = set(spellings.values())
    if len(classes) > max(roles.MOST_CATEGORIES, len(sheet) / 4):
        raise InputError(
            f"Column '{label}' of '{sheet.name}' has {len(classes)} different values in {len(sheet)} rows, "
            "so it holds measurements or names. To predict a number, add task=regress. Otherwise name "
            "another column with --label, or sort it into classes."
        )
    findings += spelling_findings(label, spellings)


def _group_columns(
    sheet: Sheet, options: DataOptions, label: str, labels: list[str], findings: list[Finding]
) -> list[str]:
    """Return the column that was stated, and the one that plainly holds patients."""
    stated = [sheet.find(options.group)] if options.group else []
    roles.refuse_grouping_by_label(stated, [label])
    if not options.infer_groups:
        return stated
    others = [name for name in sheet.cells if name != label]
    found = roles.patient_column(sheet, others) or roles.repeated_id_column(sheet, others, labels)
    if found is None or found in stated:
        return stated
    if len(set(sheet.cells[found])) == len(sheet):
        findings.append(_id_finding(found))
    else:
        message = (
            f"Rows with the same '{found}' stay together in every split, and the column is not a feature. "
            "If it does not name patients or sources, set data.infer_groups=false."
        )
        findings.append(Finding("groups", message))
    return [*stated, found]


def _group_keys(sheet: Sheet, name: str, ids: list[str], findings: list[Finding]) -> dict[str, str]:
    groups = roles.group_names(sheet, name)
    empty = [row for row, group in enumerate(groups) if not group]
    lines = abridge(sheet.lines[row] for row in empty)
    # If an id is typed only on a patient's first row, the other rows would cross the split.
    if len(empty) > max(1, 0.05 * len(sheet)):
        raise InputError(
            f"Column '{name}' of '{sheet.name}' says which rows belong together, but is empty on line "
            f"{lines}. Fill it in on every row, or remove it."
        )
    if empty:
        message = f"No '{name}' on line {lines}; each such row is a group of its own."
        findings.append(Finding("groups", message, tuple(ids[row] for row in empty)))
    return {sample: group for sample, group in zip(ids, groups, strict=True) if group}


def _id_finding(name: str) -> Finding:
    return Finding(
        "id_column", f"Left out column '{name}', which only identifies rows and could give the class away."
    )


def _features(
    sheet: Sheet, names: list[str], labels: list[str], findings: list[Finding]
) -> tuple[Table, list[str]]:
    """Return the features, and the columns that were left out as identifiers."""
    columns, values, idle, identifiers = [], [], [], []
    for name in names:
        if roles.is_date(sheet, name):
            advice = "When a row was recorded can give its class away; add an age or a duration instead."
            findings.append(Finding("date_column", f"Left out column '{name}', which holds dates. {advice}"))
            if len(set(sheet.cells[name])) < 0.8 * len(sheet):  # It may be a date of birth.
                identifiers.append(name)
        elif roles.is_identifier(sheet, name):
            findings.append(_id_finding(name))
            identifiers.append(name)
        elif not (feature := read_feature(sheet, name, findings)):
            message = (
                f"Left out column '{name}', whose text, such as '{max(sheet.cells[name])[:40]}', takes too "
                "many values to be categories. If it is a measurement, write one number in a cell."
            )
            findings.append(Finding("id_column", message))
            identifiers.append(name)
        elif not len(known := feature.values[~np.isnan(feature.values)]) or np.ptp(known) == 0:
            idle.append(f"'{name}'")
        else:
            columns.append(feature.column)
            values.append(feature.values)
    handed_out = accession_numbers(np.column_stack(values), columns, labels) if columns else []
    if len(handed_out) < len(columns):
        for index in reversed(handed_out):
            identifiers.append(name := columns.pop(index).name)
            findings.append(_id_finding(name))
            del values[index]
    if idle:
        findings.append(
            Finding("constant_column", f"Left out column {abridge(idle)}, with one value or none.")
        )
    if not columns:
        raise InputError(
            f"'{sheet.name}' has no column to learn from, only {abridge(sheet.cells, 10)}. If it labels "
            "images, give their folder as --data and this file as --labels."
        )
    return Table(np.column_stack(values), columns), identifiers
