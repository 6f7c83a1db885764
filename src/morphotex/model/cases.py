"""What a model answers once: an image, or a case's images, with the values of any columns."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from morphotex.columns import Columns
from morphotex.data.dataset import Dataset
from morphotex.data.options import DataOptions
from morphotex.data.sample import Sample
from morphotex.errors import InputError, abridge, count
from morphotex.io.image_ref import ImageRef
from morphotex.io.tables.cells import name_key
from morphotex.io.tables.sheet import Sheet, read_sheet
from morphotex.model.inputs import Named, as_table
from morphotex.model.prediction import Prediction, doubted

MOST_DECIDING = 3
_REGION_NUMBER = re.compile(r"#\d+$")
#: A pattern is tried on paths with up to this many more folders, as the training paths may have had.
_FOLDERS_UP = 3


class Case(NamedTuple):
    """``error`` says why it can get no answer, ``doubt`` why not to rely on one; ``note`` is the rest."""

    name: str
    images: Named
    covariates: np.ndarray | None = None
    error: str | None = None
    doubt: str | None = None
    note: str | None = None


def shared_doubt(doubts: Sequence[str | None]) -> str | None:
    """Return a doubt about half of a case's images or more. Among many, a few always stand out."""
    found = list(filter(None, doubts))
    if 2 * len(found) < len(doubts):
        return None
    return (
        found[0] if len(doubts) == 1 else f"{found[0]} That holds for {len(found)} of {len(doubts)} images."
    )


def with_deciding_images(
    answer: Prediction, case: Case, errors: Sequence[str | None], influences: Sequence[tuple[int, float]]
) -> Prediction:
    """Name the images that mattered most. One that is lacking might have been the one to show a sign."""
    names = [name for (name, _), error in zip(case.images, errors, strict=True) if not error]
    deciding = [
        {"image": names[n], "effect": None if np.isnan(e) else e} for n, e in influences[:MOST_DECIDING]
    ]
    remark = f"most by {deciding[0]['image']}, of {len(names)} images" if len(names) > 1 else None
    answer = replace(
        answer,
        details=answer.details | {"images": len(names), "deciding_images": deciding},
        remark="; ".join(filter(None, [answer.remark, remark])),
    )
    if failed := [
        f"'{name}': {error}" for (name, _), error in zip(case.images, errors, strict=True) if error
    ]:
        lost = f"Do not rely on this answer. It is without {len(failed)} of the case's images. {failed[0]}"
        answer = doubted(answer, lost)
    return doubted(answer, case.doubt)


def deciding_image(case: Case, answer: Prediction) -> ImageRef:
    """Return the image that mattered most to an answer, or else the first."""
    names = [each["image"] for each in answer.details.get("deciding_images", ())[:1]]
    return next((ref for name, ref in case.images if name in names), case.images[0][1])


def reading_options(options: DataOptions) -> dict[str, str]:
    """Return the options that `gather_cases` needs again. Of the label table, that is only its name."""
    if not (options.case or options.case_pattern or options.columns):
        return {}
    kept = options.model_dump(include={"case", "case_pattern", "group_pattern", "key"}, exclude_none=True)
    return kept | ({"labels": options.labels.name} if options.labels else {})


def gather_cases(
    named: Named,
    folder: Path | None,
    options: DataOptions,
    columns: Columns,
    labels: Any,
    cases: Sequence[Any] | str | None,
) -> list[Case]:
    """Join new images, of a ``folder`` if one was given, to their cases and ``columns`` as training did."""
    if not (options.case or options.case_pattern or columns):
        return [Case(name, [(name, ref)]) for name, ref in named]
    # These are slow to import, and most models need none of them.
    from morphotex.data.covariates import agreed_values
    from morphotex.data.tables.rows import match_rows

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
    from morphotex.data.cases import cases_by_pattern

    paths = [PurePath(_REGION_NUMBER.sub("", name) if ref.region else name).parts for name, ref in named]
    depth = len(folder.parts)

    def from_folder(up: int) -> Dataset:
        ids = ("/".join(path[max(depth - up, 0) :]) for path in paths)
        root = Path(*paths[0][: max(depth - up, 0)]) if paths else Path()
        return Dataset("", root, "", {}, tuple(Sample(name, "", name, "") for name in ids))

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
    from morphotex.data.keys import join_rows

    is_unnamed = all(name == str(number) for number, (name, _) in enumerate(named))
    if is_unnamed and len(sheet) == len(named):
        return [[row] for row in range(len(sheet))]
    if len(sheet) == 1 == len(_members(images, named)) and set(map(name_key, sheet.cells)) <= {
        name_key(c.name) for c in columns
    }:
        return [[0]] * len(named)
    distinct = images.with_samples({sample.id: sample for sample in images.samples}.values())
    rows = join_rows(distinct, sheet, options)[1]
    return [rows.get(name, []) for name in images.ids]


def _with_cases(
    images: Dataset, sheet: Sheet, rows: Sequence[Sequence[int]], column: str
) -> tuple[Dataset, Mapping[str, list[int]]]:
    """Give each image the case of its rows, and return each case's rows too."""
    from morphotex.data.tables.roles import group_names

    names, listed = group_names(sheet, sheet.find(column)), defaultdict(list)
    for row, name in enumerate(names):
        listed[name].append(row)
    found = ({names[row] for row in own} - {""} for own in rows)
    samples = zip(images.samples, found, strict=True)
    return images.with_samples(
        replace(s, case=min(own) if len(own) == 1 else "") for s, own in samples
    ), listed
