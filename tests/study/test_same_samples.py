"""Two runs are paired on the samples that are the same, and on no others."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from morphotex.study.same_samples import Answered, same_samples

LABELS = ["well"] * 20 + ["ill"] * 20
FILES = [f"{label}/scan_{n:02}.png" for n, label in enumerate(LABELS)]
ROWS = [f"row {n + 1}" for n in range(40)]
NUMBERS = [str(n + 1) for n in range(40)]


def run(names, content, labels=LABELS, *, table=False, version=None, by_case=False):
    """``content`` is each sample's, or what begins it."""
    content = [f"{content}{n}" for n in range(len(names))] if isinstance(content, str) else content
    data = SimpleNamespace(version=version or repr((names, content, labels)))
    record = SimpleNamespace(data=data, reads_table=table, by_case=by_case, classes=["ill", "well"])
    folds = {"sample": names, "label": labels, "target": labels, "content": content, "fold": 0}
    return Answered(record, pd.DataFrame(folds))


def flipped(rows):
    return [{"ill": "well", "well": "ill"}[label] if n in rows else label for n, label in enumerate(LABELS)]


IMAGES, STEMS = run(FILES, "x"), [file[-11:-4] for file in FILES]
COARSE = ["a", "b", "c", "d"] * 10


@pytest.mark.parametrize(
    ("first", "second", "shared", "words"),
    [
        (IMAGES, run([f"renamed{n}.png" for n in range(40)], "x"), 40, ""),
        (IMAGES, run(FILES[:30], "x", LABELS[:30]), 30, ""),
        (IMAGES, run(FILES, "x", flipped([3])), 39, "labels differ in 1 of 40"),
        (IMAGES, run(FILES, "x", flipped(range(8))), 0, "labels differ in 8 of 40"),
        (IMAGES, run(FILES, "y"), 0, "--by-name"),
        (IMAGES, run(FILES, [f"{'xy'[n < 5]}{n}" for n in range(40)]), 35, "in 5 samples"),
        (IMAGES, run(NUMBERS, "case", by_case=True), 0, "cases"),
        (IMAGES, run(FILES, "r", table=True), 40, "by name"),
        (IMAGES, run([f"{stem}.dcm" for stem in STEMS], "r", table=True), 40, "by name"),
        (IMAGES, run(STEMS[::-1], "r", LABELS[::-1], table=True), 40, "by name"),
        (IMAGES, run(ROWS, "r", table=True), 0, "Nothing names"),
        (
            run([f"{label}/{n % 20}.png" for n, label in enumerate(LABELS)], "x"),
            run(NUMBERS, "r", table=True),
            0,
            "other",
        ),
        (run(STEMS, "case", by_case=True), run(STEMS, "r", table=True), 40, "by name"),
        (run(NUMBERS, "r", table=True), run(NUMBERS, "s", table=True), 40, "by name"),
        (run(NUMBERS, "r", table=True), run(NUMBERS, "s", flipped([20]), table=True), 0, "labels differ"),
        (run(ROWS, "r", table=True), run(ROWS, "s", table=True), 0, "Nothing names"),
        (run(ROWS, COARSE, table=True), run(ROWS, COARSE[::-1], table=True), 0, "Nothing names"),
        (run(ROWS, COARSE, table=True), run(ROWS[:36], COARSE[:36], LABELS[:36], table=True), 36, ""),
        (run(ROWS, "r", table=True, version="1"), run(ROWS, "s", table=True, version="1"), 40, ""),
    ],
)
def test_which_samples_are_the_same(first, second, shared, words):
    match, reverse = same_samples(first, second), same_samples(second, first)
    assert len(match) == shared
    assert words in match.note if words else not match.note
    assert set(zip(match.first, match.second, strict=True)) == set(
        zip(reverse.second, reverse.first, strict=True)
    )


def test_names_alone_pair_other_images_when_asked_but_never_other_labels():
    assert len(same_samples(IMAGES, run(FILES, "y"), by_name=True)) == 40
    assert not same_samples(IMAGES, run(FILES, "y", flipped(range(20))), by_name=True)


def test_strangers_are_not_paired_because_most_are_well():
    first, second = (
        run(STEMS, content, np.where(np.arange(40) == ill, "ill", "well"), table=True)
        for content, ill in (("r", 3), ("s", 9))
    )
    assert not same_samples(first, second)


def test_groups_are_the_union_of_both_runs():
    table = run(STEMS, "r", table=True)
    own = pd.DataFrame({"sample": FILES, "group": np.arange(40) // 2, "row": range(40)})
    other = pd.DataFrame({"sample": STEMS, "group": [0, 1, 1, *range(2, 39)], "row": range(40)})
    first, second = same_samples(IMAGES, table).aligned(own, other[::-1])
    assert first["row"].tolist() == second["row"].tolist()
    assert sorted(first["group"].value_counts()) == [2] * 18 + [4]
