"""Choose the column of a label table that names the images. Numbers can find numbered files by accident."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from morphotex.data.dataset import Dataset
from morphotex.data.groups import pattern_keys
from morphotex.data.matching import FileIndex
from morphotex.data.options import DataOptions
from morphotex.data.tables import roles
from morphotex.data.tables.ticks import stated_columns
from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import name_key
from morphotex.io.tables.numbers import is_number
from morphotex.io.tables.sheet import Sheet

#: For each image, the rows of the table that speak of it.
Rows = dict[str, list[int]]

_FILE = re.compile(r"file|image|img|path|photo|picture|scan|bild|datei")
_IDENTIFIER = re.compile(r"(id|name|key|code)$")
_COUNTER = re.compile(r"column\d+|unnamed\d*|index|idx|row|s?no|nr|#|")
_MASK = re.compile(r"mask|^roi|^seg")
_PROBES = 200
#: A column is in the running if it finds this share of what the best one finds.
_CLOSE = 0.9


def join_rows(dataset: Dataset, sheet: Sheet, options: DataOptions) -> tuple[str, Rows]:
    """Return the column that names the images, or else their folders or patients, and each image's rows."""
    columns = [sheet.find(options.key)] if options.key else _candidates(sheet, options)
    for number, owners in enumerate(_owners(dataset, options)):
        if owners and (found := _best_column(sheet, columns, FileIndex(owners, suffixes=number < 2))):
            rows: Rows = defaultdict(list)
            for row, owner in sorted(found[1].items()):
                for image in owners[owner]:
                    rows[image].append(row)
            return found[0], dict(rows)
    first_row = abridge((f"{name} = '{cells[0]}'" for name, cells in sheet.cells.items()), 12)
    message = (
        f"No column of '{sheet.name}' names the images in '{dataset.root}', such as "
        f"{abridge(dataset.ids, 2)}. Its first row has: {first_row}. Give each image's file name, "
        "or its path if names repeat; data.key=COLUMN chooses the column."
    )
    raise InputError(sheet.with_guess(message))


def _owners(dataset: Dataset, options: DataOptions) -> Iterator[Mapping[str, list[str]]]:
    """Yield the images of each thing that a row may name: images, channels, folders, cases, patients."""

    def gathered(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
        images = defaultdict(list)
        for image, owner in pairs:
            images[owner].append(image)
        return images

    ids = dataset.ids
    yield {image: [image] for image in ids}
    channels = ((s.id, path.as_posix()) for s in dataset.samples if s.channels for path, _ in s.files)
    yield gathered((field, file.removeprefix(f"{dataset.root.as_posix()}/")) for field, file in channels)
    # nnU-Net adds the number of the channel to the name of the case, even if there is only one.
    yield gathered((image, image.rpartition("_0000.")[0]) for image in ids if "_0000." in image)
    yield gathered((image, image[: slash.start()]) for image in ids for slash in re.finditer("/", image))
    yield gathered((sample.id, sample.case) for sample in dataset.samples if sample.case)
    if options.group_pattern is not None:
        yield gathered(pattern_keys(dataset, options.group_pattern).items())


def _candidates(sheet: Sheet, options: DataOptions) -> list[str]:
    labels = stated_columns(sheet, options.label) if options.label else []
    columns = [
        name for name in sheet.cells if name not in labels and f"{{{name}}}" not in (options.masks or "")
    ]
    # Beside a column of file names, a row number never names the images, even if those names find nothing.
    if any(_rank(sheet, name)[1] == 0 for name in columns):
        return [name for name in columns if not _COUNTER.fullmatch(name_key(name))]
    return columns


def _rank(sheet: Sheet, column: str) -> tuple[bool, int]:
    """Prefer words to numbers, and then a heading that says "file" to one that says "id" or nothing."""
    heading = name_key(column)
    numeric = all(is_number(cell) for cell in sheet.cells[column][:_PROBES] if cell)
    if _COUNTER.fullmatch(heading) or _MASK.search(heading) or roles.patient_column(sheet, [column]):
        return numeric, 3
    return numeric, 0 if _FILE.search(heading) else 1 if _IDENTIFIER.search(heading) else 2


def _best_column(sheet: Sheet, columns: list[str], index: FileIndex) -> tuple[str, dict[int, str]] | None:
    step = len(sheet) // _PROBES + 1
    likely = [name for name in columns if any(map(index.knows, sheet.cells[name][::step]))] or columns
    matches = {
        name: index.match(sheet.cells[name], {c: cells for c, cells in sheet.cells.items() if c != name})
        for name in likely
    }
    rank = {name: _rank(sheet, name) for name in likely}
    reach = {name: len(set(matches[name].values())) for name in likely}
    # A column of classes or ages also finds `1.png` and `45.png`, but the same few again and again.
    able = [
        name
        for name in likely
        if reach[name] and (2 * reach[name] > len(matches[name]) or rank[name][1] < 2 or len(columns) == 1)
    ]
    if not able:
        return None
    most = max(reach[name] for name in able)
    best, *rest = sorted((name for name in able if reach[name] >= _CLOSE * most), key=rank.__getitem__)
    # A better heading with far fewer matches is as doubtful as an equal one with as many.
    rivals = [name for name in able if rank[name] < rank[best]] + [n for n in rest if rank[n] == rank[best]]
    for rival in rivals:
        if 2 * reach[rival] >= most and any(matches[best].get(r, p) != p for r, p in matches[rival].items()):
            raise InputError(
                f"Both '{best}' and '{rival}' in '{sheet.name}' could name the images, and they disagree. "
                "Say which does with data.key=COLUMN."
            )
    return best, matches[best]
