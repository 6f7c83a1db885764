"""The texture families against their definitions, written the slow and obvious way."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.stats import entropy
from skimage.measure import label

from tests.descriptors.radiomics.regions import measured, regions

ANY_REGION = st.one_of(regions(3), regions(2, longest=30))


def steps(dimensions):
    return [step for step in product((-1, 0, 1), repeat=dimensions) if any(step)]


def directions(dimensions):
    return [step for step in steps(dimensions) if step > (0,) * dimensions]


def voxels(levels, mask):
    return {tuple(at): int(levels[tuple(at)]) for at in np.argwhere(mask).tolist()}


def moved(at, step, times=1):
    return tuple(a + times * s for a, s in zip(at, step, strict=True))


def family(name, levels, mask, ending="", **parameters):
    parameters = {"intensity_range": (1, None)} | parameters
    found = measured(levels, mask, spacing=None, bin_width=1, families=name, **parameters)
    return {
        tag.removeprefix(f"{name}_").removesuffix(f"_{levels.ndim}D{ending}"): v for tag, v in found.items()
    }


def emphases(things, voxel_count):
    """IBSI's 16 statistics of a list of (level, size), then the energy."""
    i, j = np.array(things, float).T
    glnu, snu = ((np.unique(each, return_counts=True)[1] ** 2).sum() / len(i) for each in (i, j))
    shares = np.array(list(Counter(things).values())) / len(i)
    means = np.mean(
        [j**-2, j**2, i**-2, i**2, (i * j) ** -2, (i / j) ** 2, (j / i) ** 2, (i * j) ** 2], axis=1
    )
    spreads = i.var(), j.var(), entropy(shares, base=2), shares @ shares
    return [*means, glnu, glnu / len(i), snu, snu / len(i), len(i) / voxel_count, *spreads]


def cooccurrence_statistics(pairs, highest):
    i, j = np.array(pairs + [pair[::-1] for pair in pairs], float).T
    gap, centred = np.abs(i - j), i + j - 2 * i.mean()

    def bits(*columns):
        return entropy(np.unique(np.column_stack(columns), axis=0, return_counts=True)[1], base=2)

    shares = np.unique(np.column_stack([i, j]), axis=0, return_counts=True)[1] / len(i)
    information = max(2 * bits(i) - bits(i, j), 0)
    return [
        *(shares.max(), i.mean(), i.var(), bits(i, j), gap.mean(), gap.var(), bits(gap)),
        *((i + j).mean(), (i + j).var(), bits(i + j), shares @ shares, (gap**2).mean(), gap.mean()),
        *(np.mean(1 / (1 + g)) for g in (gap, gap / highest, gap**2, (gap / highest) ** 2)),
        (gap[gap > 0] ** -2).sum() / len(i),
        np.corrcoef(i, j)[0, 1] if i.var() else 1,
        *((i * j).mean(), (centred**2).mean(), (centred**3).mean(), (centred**4).mean()),
        *(-information / bits(i) if i.var() else 0, np.sqrt(1 - np.exp(-2 * information))),
    ]


@given(ANY_REGION, st.sampled_from(["avg", "comb"]))
def test_cooccurrence(region, method):
    level, rank = voxels(*region), region[0].ndim
    each = [
        [(v, level[to]) for at, v in level.items() if (to := moved(at, d)) in level] for d in directions(rank)
    ]
    each = each if method == "avg" else [[pair for pairs in each for pair in pairs]]
    rows = [cooccurrence_statistics(pairs, max(level.values())) for pairs in each if pairs]
    found = family("cm", *region, f"_{method}", aggregation=f"{rank}D_{method}")
    expected = np.mean(rows, axis=0) if rows else [np.nan] * 25
    assert list(found.values()) == pytest.approx(expected, abs=1e-6, nan_ok=True)


@given(ANY_REGION, st.sampled_from(["avg", "comb"]))
def test_run_length(region, method):
    level, rank = voxels(*region), region[0].ndim

    def runs(step):
        for at, value in level.items():
            if level.get(moved(at, step, -1)) != value:
                yield value, next(n for n in range(1, 99) if level.get(moved(at, step, n)) != value)

    each = [list(runs(step)) for step in directions(rank)]
    if method == "avg":
        expected = np.mean([emphases(found, len(level)) for found in each], axis=0)
    else:
        expected = emphases([run for found in each for run in found], len(level) * len(each))
    found = family("rlm", *region, f"_{method}", aggregation=f"{rank}D_{method}")
    assert list(found.values()) == pytest.approx(expected[:16])


@given(ANY_REGION, st.sampled_from([2, 99]))
def test_zones_take_their_distances_from_the_mask_before_resegmentation(region, top):
    levels, mask = region
    levels.flat[mask.argmax()] = 1
    kept = mask & (levels <= top)
    labels = label(levels * kept, connectivity=levels.ndim)
    distances = ndimage.distance_transform_cdt(np.pad(mask, 1), "taxicab")[(slice(1, -1),) * mask.ndim]
    zones = [labels == number for number in range(1, labels.max() + 1)]
    for name, size in (("szm", np.sum), ("dzm", lambda zone: distances[zone].min())):
        expected = emphases([(levels[zone][0], size(zone)) for zone in zones], kept.sum())
        found = family(name, levels, mask, intensity_range=(1, top))
        assert list(found.values()) == pytest.approx(expected[:16])


def neighbours(levels, mask):
    level, around = voxels(levels, mask), steps(levels.ndim)
    return [
        (v, [level[to] for step in around if (to := moved(at, step)) in level]) for at, v in level.items()
    ]


@given(ANY_REGION)
def test_dependence(region):
    things = [(value, others.count(value) + 1) for value, others in neighbours(*region)]
    assert list(family("ngl", *region).values()) == pytest.approx(emphases(things, len(things)))


@given(ANY_REGION)
def test_tone_difference(region):
    found = family("ngt", *region)
    rows = np.array(
        [(value, abs(value - np.mean(others))) for value, others in neighbours(*region) if others]
    )
    if not len(rows):
        assert np.isnan(list(found.values())).all()
        return
    i, counts = np.unique(rows[:, 0], return_counts=True)
    p, s = counts / len(rows), np.array([rows[rows[:, 0] == each, 1].sum() for each in i])
    gaps, both = np.abs(np.subtract.outer(i, i)), np.add.outer(p, p)
    imbalance = np.abs(np.subtract.outer(i * counts, i * counts)).sum() / len(rows)
    expected = {
        "coarseness": 1 / (p @ s) if s.any() else np.nan,
        "contrast": p @ gaps**2 @ p / max(len(i) * (len(i) - 1), 1) * s.sum() / len(rows),
        "busyness": p @ s / imbalance if imbalance else 0,
        "complexity": (gaps * np.add.outer(p * s, p * s) / both).sum() / len(rows),
        "strength": (both * gaps**2).sum() / s.sum() if s.any() else 0,
    }
    assert found == pytest.approx(expected, nan_ok=True)


@given(regions(3))
def test_aggregation_within_slices_averages_the_slices(region):
    levels, mask = region
    parameters = {"families": ["rlm", "szm", "dzm", "ngl"], "bin_width": 1, "intensity_range": (1, None)}
    parameters |= {"aggregation": ["2D_avg", "2D_comb"]}
    each = [measured(*pair, **parameters) for pair in zip(levels, mask, strict=True) if pair[1].any()]
    expected = {tag: np.mean([found[tag] for found in each]) for tag in each[0]}
    assert measured(levels, mask, **parameters) == pytest.approx(expected)
