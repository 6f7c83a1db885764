import numpy as np
import pandas as pd
import pytest

from morphotex.data.options import DataOptions
from morphotex.data.tables.training import read_table

ROWS = 160
Y = np.arange(ROWS) % 2


def is_kept(tmp_path, rng, numbers, **others):
    frame = pd.DataFrame({"urea": rng.normal(size=ROWS), "Wert": numbers, "label": Y, **others})
    frame.to_csv(tmp_path / "t.csv", index=False)
    dataset = read_table(DataOptions(path=tmp_path / "t.csv"), "", {})
    kept = "Wert" in [column.name for column in dataset.table.columns]
    assert kept != any(finding.kind == "id_column" for finding in dataset.findings)
    return kept


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "numbers",
    [
        lambda rng: 1000 + 4000 * Y + np.arange(ROWS) // 2,
        lambda rng: 1000 + 4000 * Y + rng.choice(400, ROWS, replace=False),
        lambda rng: 100_000 * (1 + Y) + rng.choice(99_999, ROWS, replace=False),
        lambda rng: 20_190_000 + 20_000 * Y + rng.geometric(0.02, ROWS).cumsum(),
        lambda rng: np.where(np.arange(ROWS) < 4, np.nan, 500 * Y + rng.permutation(ROWS)),
    ],
)
def test_numbers_that_were_handed_out_by_class_are_left_out(tmp_path, numbers, seed):
    rng = np.random.default_rng(seed)
    assert not is_kept(tmp_path, rng, numbers(rng))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "numbers",
    [
        lambda rng: rng.normal(200_000 + 300_000 * Y, 30_000).round(),
        lambda rng: rng.lognormal(8 + 3 * Y, 0.5).round(),
        lambda rng: 20 + 40 * Y + rng.integers(40, size=ROWS),
        lambda rng: rng.uniform(1000 * Y, 1000 * Y + 1000).round(2),
    ],
)
def test_measurements_that_separate_the_classes_are_kept(tmp_path, numbers, seed):
    rng = np.random.default_rng(seed)
    assert is_kept(tmp_path, rng, numbers(rng))


def test_an_even_spread_is_a_measurement_if_another_column_follows_it(tmp_path):
    rng = np.random.default_rng(0)
    area = 100_000 * (1 + Y) + rng.choice(99_999, ROWS, replace=False)
    assert is_kept(tmp_path, rng, area, width=np.sqrt(area) + rng.normal(0, 20, ROWS))
