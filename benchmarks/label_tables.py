"""One label table, saved again in random combinations of the ways that people and spreadsheets save it.

Each is read right, refused with a message, misread or crashes the reader. The last two must not happen.
"""

import csv
import io
import random
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions
from morphotex.errors import MorphotexError

NUMBERS = (1, 2, 3, 10, 11, 12, 20, 21, 100, 101, 110, 111)
CLASSES = ("bénin", "None", "grade 2, high")
TRUTH = {f"{number:03}.png": (CLASSES[k % 3], f"P{k // 2}") for k, number in enumerate(NUMBERS)}
HABITS = {
    "key": [
        "{:03}.png",
        "{:03}",
        "{}",
        "{}.0",
        "{:03}.PNG",
        "images/{:03}.png",
        "C:\\data\\images\\{:03}.png",
    ],
    "header": [
        ("image", "label", "patient"),
        ("File Name", "Diagnosis", "Patient ID"),
        ("id", "class", "patient_id"),
    ],
    "format": ["csv", "csv", "csv", "txt", "xlsx", "parquet"],
    "delimiter": [",", ";", "\t", "|"],
    "encoding": ["utf-8", "utf-8-sig", "utf-16", "cp1252"],
    "ending": ["\n", "\r\n", "\r"],
    "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL],
    "index": [None, None, 0, 1],
    "above": ["", "", "blank", "title", "sep"],
    "below": [0, 0, 3],
    "padding": ["", "", " ", "\xa0"],
    "empty columns": [0, 0, 2],
    "ages": [False, True],
}


def grid(habits, rng):
    """Return the table's cells, with its rows and columns in any order."""
    rows = [
        [habits["key"].format(number), label + rng.choice(["", habits["padding"]]), patient]
        + [f"{rng.uniform(20, 90):.1f}".replace(".", "," if habits["delimiter"] == ";" else ".")]
        * habits["ages"]
        for number, (label, patient) in zip(NUMBERS, TRUTH.values(), strict=True)
    ]
    rng.shuffle(rows)
    rows.insert(0, [*habits["header"], *["age"] * habits["ages"]])
    order = rng.sample(range(len(rows[0])), len(rows[0]))
    rows = [[row[column] for column in order] for row in rows]
    if habits["index"] is not None:
        rows = [[str(n - 1 + habits["index"]) if n else "", *row] for n, row in enumerate(rows)]
    return rows


def save(rows, habits, folder):
    path = folder / f"labels.{habits['format']}"
    if habits["format"] == "parquet":
        pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(path)
        return path
    rows = [row + [""] * habits["empty columns"] for row in rows]
    blank = [""] * len(rows[0])
    above = {"blank": [blank], "title": [["Study of 3 May", *blank[1:]], blank]}.get(habits["above"], [])
    rows = above + rows + [blank] * habits["below"]
    if habits["format"] == "xlsx":
        typed = [[float(cell) if cell.removesuffix(".0").isdigit() else cell for cell in row] for row in rows]
        pd.DataFrame(typed).to_excel(path, header=False, index=False)
        return path
    text = io.StringIO()
    text.write(f"sep={habits['delimiter']}{habits['ending']}" * (habits["above"] == "sep"))
    dialect = {
        "delimiter": habits["delimiter"],
        "lineterminator": habits["ending"],
        "quoting": habits["quoting"],
    }
    csv.writer(text, **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode(habits["encoding"]))
    return path


def outcome(table, images):
    try:
        dataset = read_dataset(DataOptions(path=images, labels=table), samples_dir=images, workers=1)
    except MorphotexError as error:
        return "refused", error
    except Exception as error:
        return "crashed", repr(error)
    found = {sample.id: (sample.label, sample.group) for sample in dataset.samples}
    return ("read right", None) if found == TRUTH else ("misread", (found, dataset.findings))


def trials(count):
    """Yield each table's habits, its outcome, and what went wrong."""
    with TemporaryDirectory() as scratch:
        (images := Path(scratch, "images")).mkdir()
        for seed, name in enumerate(TRUTH):
            Image.fromarray(np.random.default_rng(seed).integers(256, size=(8, 8), dtype=np.uint8)).save(
                images / name
            )
        for seed in range(count):
            rng = random.Random(seed)
            habits = {name: rng.choice(choices) for name, choices in HABITS.items()}
            yield habits, *outcome(save(grid(habits, rng), habits, Path(scratch)), images)


if __name__ == "__main__":
    outcomes = Counter(dict.fromkeys(("read right", "refused", "misread", "crashed"), 0))
    for habits, verdict, detail in trials(int(sys.argv[1]) if sys.argv[1:] else 1000):
        outcomes[verdict] += 1
        if detail and outcomes[verdict] <= 5:
            print(verdict, habits, detail, file=sys.stderr)
    print(*(f"{verdict}: {number}" for verdict, number in outcomes.items()), sep="\n")
