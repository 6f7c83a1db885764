"""The texture families, and IBSI's ways to aggregate them over directions and slices."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from morphotex.descriptors.radiomics import cooccurrence, dependence, run_length, tone_difference, zones
from morphotex.descriptors.radiomics.discretisation import Bins
from morphotex.descriptors.radiomics.grey_levels import GreyLevels
from morphotex.descriptors.radiomics.roi import Roi

#: "2D" averages over slices and "2_5D" merges their matrices; "avg" and "comb" do the same to directions.
Aggregation = Literal["2D_avg", "2D_comb", "2_5D_avg", "2_5D_comb", "3D_avg", "3D_comb"]


class _Matrix(NamedTuple):
    """``features`` gives rows to average, with the columns of all ``families`` side by side."""

    families: dict[str, Collection[str]]
    features: Callable[..., np.ndarray]
    has_directions: bool = False


_MATRICES = (
    _Matrix({"cm": cooccurrence.TAGS}, cooccurrence.features, has_directions=True),
    _Matrix({"rlm": run_length.TAGS}, run_length.features, has_directions=True),
    _Matrix({"szm": zones.SIZE_TAGS, "dzm": zones.DISTANCE_TAGS}, zones.features),
    _Matrix({"ngt": tone_difference.TAGS}, tone_difference.features),
    _Matrix({"ngl": dependence.TAGS}, dependence.features),
)
FAMILIES = tuple(family for matrix in _MATRICES for family in matrix.families)


def _jobs(families: Collection[str], aggregations: Sequence[str]) -> Iterator[tuple[_Matrix, str, str]]:
    """Yield each matrix that is asked for, with its scope, such as "3D", and what its tags end in."""
    for matrix in _MATRICES:
        if any(family in families for family in matrix.families):
            scopes = {name: name.rpartition("_")[0] for name in aggregations}
            endings = {name if matrix.has_directions else scope: scope for name, scope in scopes.items()}
            yield from ((matrix, scope, ending) for ending, scope in endings.items())


def tags(families: Collection[str], aggregations: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the family of each of `features`, and the rest of its tag."""
    for matrix, _, ending in _jobs(families, aggregations):
        for family, names in matrix.families.items():
            yield from ((family, f"{name}_{ending}") for name in names if family in families)


def features(
    roi: Roi, bins: Bins, families: Collection[str], aggregations: Sequence[str]
) -> Iterator[np.ndarray]:
    """Yield the features of a region, a family at a time."""
    parts: dict[str, list[GreyLevels]] = {}
    for matrix, scope, ending in _jobs(families, aggregations):
        if scope not in parts:
            grey = GreyLevels.of(roi, bins, planar=scope != "3D")
            parts[scope] = grey.slices() if scope == "2D" else [grey]
        merged = (ending.endswith("comb"),) if matrix.has_directions else ()
        rows = np.concatenate([matrix.features(part, *merged) for part in parts[scope]])
        means = _means(rows).reshape(len(matrix.families), -1)
        yield from (row for family, row in zip(matrix.families, means, strict=True) if family in families)


def _means(rows: np.ndarray) -> np.ndarray:
    """Average each column where it is defined."""
    if len(rows) == 1:
        return rows
    defined = ~np.isnan(rows)
    with np.errstate(invalid="ignore"):
        return rows.sum(axis=0, where=defined) / defined.sum(axis=0)
