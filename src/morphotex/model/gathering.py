"""Join new images to their cases and to the values of a model's columns."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any

from morphotex.columns import Columns
from morphotex.data.cases import cases_by_pattern
from morphotex.data.covariates import agreed_values
from morphotex.data.dataset import Dataset
from morphotex.data.keys import join_rows
from morphotex.data.options import DataOptions
from morphotex.data.sample import Sample
from morphotex.data.tables.roles import group_names
from morphotex.data.tables.rows import match_rows
from morphotex.errors import InputError, abridge, count
from morphotex.io.image_ref import ImageRef
from morphotex.io.tables.cells import name_key
from morphotex.io.tables.sheet import Sheet, as_table, read_sheet
from morphotex.model.cases import Case
from morphotex.model.inputs import Named

_REGION_NUMBER = re.compile(r"#\d+$")
#: A pattern is tried on paths with up to this many more folders, as the training paths may have had.
_FOLDERS_UP = 3


def gather_cases(
    named: Named,
    folder: Path | None,
    options: DataOptions,
    columns: Columns,
    labels: Any,
    cases: Sequence[Any] | str | None,
) -> list[Case]:
    """Join new images, of a ``folder`` if one was given, to their cases and ``columns`` as training did."""
    images = _as_dataset(named, folder or _common_folder(named), options, cases)
    by_column = options.case if cases is None and not options.case_pattern else None
    if not named or not (columns or by_column):
        return [Case(name, [named[n] for n in own]) for name, own in _members(images, named)]
    sheet = _sheet(labels, folder, options, by_column, columns)
    rows = _rows(images, named, sheet, options, columns)
    if by_column:
        images, listed = _with_cases(images, sheet, rows, by_column)
    read = match_rows(sheet, columns, may_be_empty=True)
    gathered = []
    for name, own in _members(images, named):
        theirs = sorted({row for n in own for row in rows[n]})
        case = Case(name, [named[n] for n in own], agreed_values(read.values[theirs], columns))
        if not theirs or (by_column and not images.samples[own[0]].case):
            lack = f"It has no row{', or no one case,' * bool(by_column)} in '{sheet.name}'. Add it there."
            gathered.append(case._replace(error=lack))
            continue
        if by_column and (absent := [sheet.lines[row] for row in listed[name] if row not in theirs]):
            doubt = (
                f"Do not rely on this answer. '{sheet.name}' lists {count(len(absent), 'more image')} of "
                f"this case, not found among those given: line {abridge(absent)}."
            )
            case = case._replace(doubt=doubt)
        error, note = (next(filter(None, map(each.get, theirs)), None) for each in (read.errors, read.notes))
        gathered.append(case._replace(error=error, note=note))
    return gathered


def _as_dataset(
    named: Named, folder: Path, options: DataOptions, cases: Sequence[Any] | str | None
) -> Dataset:
    """Name the images from the ``folder`` that holds them, and give them any case that needs no table."""
    paths = [PurePath(_REGION_NUMBER.sub("", name) if ref.region else name).parts for name, ref in named]
    depth = len(folder.parts)

    def from_folder(up: int) -> Dataset:
        ids = ("/".join(path[max(depth - up, 0) :]) for path in paths)
        root = Path(*paths[0][: max(depth - up, 0)]) if paths else Path()
        return Dataset("", root, "", {}, tuple(map(_as_sample, ids, (ref for _, ref in named))))

    # A table may name a patient's folder, which is the one that was given.
    images = from_folder(1)
    if cases is not None:
        names = [cases] * len(named) if isinstance(cases, str) else list(map(str, cases))
        if len(names) != len(named) or not all(names):
            raise InputError(f"There are {len(named)} images and {len(names)} cases. Name each image's case.")
        return images.with_samples(replace(s, case=n) for s, n in zip(images.samples, names, strict=True))
    if not options.case_pattern or not named:
        return images
    for up in range(_FOLDERS_UP + 1):
        with suppress(InputError):
            found = cases_by_pattern(from_folder(up), options.case_pattern).samples
            return images.with_samples(
                replace(s, case=f.case) for s, f in zip(images.samples, found, strict=True)
            )
    return cases_by_pattern(from_folder(0), options.case_pattern)


def _as_sample(name: str, ref: ImageRef) -> Sample:
    """A table may name a field by the file of one of its channels."""
    files = tuple((file, "") for file, _ in ref.files if isinstance(file, Path))
    return Sample(name, "", name, "", files=files, channels=ref.channels)


def _common_folder(named: Named) -> Path:
    levels = zip(*{PurePath(name).parts[:-1] for name, _ in named}, strict=False)
    return Path(*(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)))


def _members(images: Dataset, named: Named) -> list[tuple[str, list[int]]]:
    """Return each case's name and the numbers of its images. An image of no case stands alone."""
    members = defaultdict(list)
    for number, sample in enumerate(images.samples):
        members[sample.case or number].append(number)
    return [(named[key][0] if isinstance(key, int) else key, own) for key, own in members.items()]


def _sheet(
    labels: Any, folder: Path | None, options: DataOptions, case: str | None, columns: Columns
) -> Sheet:
    """Read the table that was given, or else one of the training table's name in the folder."""
    if labels is None and folder and (file := folder / (options.labels or "labels.csv")).is_file():
        labels = file
    if labels is None:
        needed = abridge((f"'{name}'" for name in filter(None, [case, *(c.name for c in columns)])), 20)
        raise InputError(
            f"The model needs a table that names the images and has the columns {needed}. Give it with "
            "--labels." + (" Or name the cases with --case-pattern." if not columns else "")
        )
    return labels if isinstance(labels, Sheet) else read_sheet(as_table(labels), options.encoding)


def _rows(
    images: Dataset, named: Named, sheet: Sheet, options: DataOptions, columns: Columns
) -> list[list[int]]:
    """Return each image's rows. Where nothing could name the images, the rows are taken in their order."""
    is_unnamed = all(name == str(number) for number, (name, _) in enumerate(named))
    if is_unnamed and len(sheet) == len(named):
        return [[row] for row in range(len(sheet))]
    # A measurement could find a numbered file by accident, and so could any number an image with no name.
    measured = {name_key(column.name) for column in columns}
    keys = {name: cells for name, cells in sheet.cells.items() if name_key(name) not in measured}
    if not keys:
        if len(sheet) == 1 == len(_members(images, named)):
            return [[0]] * len(named)
        raise InputError(
            f"'{sheet.name}' does not say whose values each row holds. Add a column that names the images."
        )
    if is_unnamed:
        images = images.with_samples(replace(s, id=f"unnamed image {s.id}") for s in images.samples)
    distinct = images.with_samples({sample.id: sample for sample in images.samples}.values())
    rows = join_rows(distinct, replace(sheet, cells=keys), options)[1]
    return [rows.get(name, []) for name in images.ids]


def _with_cases(
    images: Dataset, sheet: Sheet, rows: Sequence[Sequence[int]], column: str
) -> tuple[Dataset, Mapping[str, list[int]]]:
    """Give each image the case of its rows, and return each case's rows too."""
    names, listed = group_names(sheet, sheet.find(column)), defaultdict(list)
    for row, name in enumerate(names):
        listed[name].append(row)
    found = ({names[row] for row in own} - {""} for own in rows)
    cases = (min(own) if len(own) == 1 else "" for own in found)
    samples = (replace(s, case=case) for s, case in zip(images.samples, cases, strict=True))
    return images.with_samples(samples), listed
