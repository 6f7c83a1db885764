"""Group the rows that repeat a patient's fixed traits, such as height and birth weight, at every visit."""

from itertools import combinations_with_replacement

import numpy as np

from morphotex.audit.resemblance import codes
from morphotex.audit.sources import distinct_rows, is_arbitrary, related
from morphotex.data.dataset import Dataset
from morphotex.data.groups import join_groups

_FEWEST_VALUES, _MOST_COLUMNS = 10, 8
#: Larger tables are judged on the rows that have some of a column's values.
_MOST_ROWS = 5000


def group_traits(dataset: Dataset) -> Dataset:
    """Join the rows that agree in one or two columns, if those keep to a class as only a patient would."""
    if not (table := dataset.table or dataset.covariates):
        return dataset
    ranks = {
        column.name: np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])
        for column, values in zip(table.columns, table.values.T, strict=True)
        if not column.categories
    }
    repeating = [name for name, own in ranks.items() if _FEWEST_VALUES <= own.max() < 0.6 * (own >= 0).sum()]
    finest = sorted(repeating, key=lambda name: -ranks[name].max())[:_MOST_COLUMNS]
    y, groups = codes(dataset.strata), distinct_rows(dataset)
    for names in combinations_with_replacement(finest, 2):
        first, second = (ranks[name] for name in names)
        keys, is_known = first * len(y) + second, (first >= 0) & (second >= 0)
        rows = np.flatnonzero(is_known & (first <= first.max() * _MOST_ROWS / len(y)))
        recurring = len(np.unique(keys[rows])) < 0.6 * len(np.unique(groups[rows]))
        if recurring and is_arbitrary(y[rows], np.unique(keys[rows], return_inverse=True)[1], groups[rows]):
            ids = np.array(dataset.ids)[is_known].tolist()
            first_of: dict[int, str] = {}
            named = {
                name: first_of.setdefault(key, name) for name, key in zip(ids, keys[is_known], strict=True)
            }
            dataset = join_groups(dataset, named)
            what = f"Samples with the same {' and '.join(map(repr, dict.fromkeys(names)))}"
            why = (
                "they share a label as the visits of one patient do, while those with the next values do not"
            )
            return dataset.noting(related(what, len(set(dataset.groups)), why))
    return dataset
