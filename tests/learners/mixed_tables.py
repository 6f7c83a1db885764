"""Tables with numeric, nominal and missing values."""

import numpy as np

from morphotex.columns import Column
from morphotex.data.options import DataOptions
from morphotex.data.tables.training import read_table


def mixed_table(seed, rows=60):
    """Return X, y and columns: three unequal classes, tied values, and a tenth of the cells missing."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.repeat([0, 1, 2], [rows // 2, rows // 3, rows - rows // 2 - rows // 3]))
    X = (random.normal(size=(rows, 5)) + y[:, None] * [2, 1, 0, 0, 0]).round(1)
    X[:, 3] = np.where(random.random(rows) < 0.6, y, random.integers(3, size=rows))
    X[random.random(X.shape) < 0.1] = np.nan
    columns = [Column(name) for name in "abcde"]
    columns[3] = Column("d", kind="nominal", categories=("p", "q", "r"))
    return X, y, columns


def kidney_table(real_data, name="chronic_kidney_disease_full.arff"):
    dataset = read_table(DataOptions(path=real_data / "ckd" / name), "", {})
    return dataset.table.values, dataset.labels, dataset.table.columns
