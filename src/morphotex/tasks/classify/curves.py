"""The numbers of ROC and decision curves, for one class against the rest, with pointwise 95% bands."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from morphotex.study.intervals import bands

_MOST_CORNERS = 200
_ALARM_RATES = np.arange(1, 50) / 50
#: Where a rare class is sought, the thresholds that matter are below 1%.
THRESHOLDS = np.concatenate([np.arange(1, 10) / 1000, np.arange(1, 100) / 100])


def roc_table(cases: np.ndarray, scores: np.ndarray, groups: np.ndarray | None) -> pd.DataFrame:
    """Return the curve's corners and points between them; with ``groups``, also the band."""
    alarms, found, thresholds = roc_curve(cases, scores)
    kept = np.unique(np.linspace(0, len(alarms) - 1, _MOST_CORNERS).round().astype(int))
    between = _ALARM_RATES[~np.isin(_ALARM_RATES, alarms[kept])]
    table = pd.DataFrame(
        {
            "specificity": 1 - np.append(alarms[kept], between),
            "sensitivity": np.append(found[kept], np.interp(between, alarms, found)),
            "threshold": np.append(np.where(kept, thresholds[kept], np.nan), between * np.nan),
        }
    ).sort_values(["specificity", "sensitivity"], ascending=[False, True], ignore_index=True)
    if groups is None:
        return table
    rates, row_of = np.unique(1 - table["specificity"], return_inverse=True)
    low, high = sensitivity_band(cases, scores, groups, rates)
    table.insert(2, "low", np.minimum(low[row_of], table["sensitivity"]))
    table.insert(3, "high", np.maximum(high[row_of], table["sensitivity"]))
    return table


def sensitivity_band(
    cases: np.ndarray, scores: np.ndarray, groups: np.ndarray, alarm_rates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of the sensitivity at each rate of false alarms."""
    order = np.argsort(-scores, kind="stable")
    cases, cuts = cases[order], np.flatnonzero(np.diff(scores[order], prepend=np.inf, append=-np.inf))
    # How many controls, and how many cases, lie above each cut.
    above = [np.append(0, np.cumsum(kind))[cuts] for kind in (~cases, cases)]

    def bounds(weights: np.ndarray, pseudo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        alarms, found = (
            np.pad(weights[:, kind].cumsum(axis=1), ((0, 0), (1, 0)))[:, counts]
            for kind, counts in zip((~cases, cases), above, strict=True)
        )
        control, case = pseudo[:, :1], pseudo[:, 1:]
        allowed, sought = alarm_rates * (alarms[:, -1:] + control), found[:, -1:] + case
        # At worst the pseudo-control outscores every sample and the pseudo-case none; at best the reverse.
        worst, best = np.hsplit(_interpolated(np.hstack([allowed - control, allowed]), alarms, found), 2)
        return worst / sought, (best + case) / sought

    return bands(bounds, cases, groups[order])


def _interpolated(wanted: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array(list(map(np.interp, wanted, x, y)))


def operating_point(cases: np.ndarray, called: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    """Return where someone's calls lie in the plane of a ROC curve, with both intervals."""
    kinds = np.column_stack([~cases, cases])
    right = kinds & (called == cases)[:, None]

    def bounds(weights: np.ndarray, pseudo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hits, sizes = weights @ right, weights @ kinds + pseudo
        return hits / sizes, (hits + pseudo) / sizes

    value, (low, high) = right.sum(axis=0) / kinds.sum(axis=0), bands(bounds, cases, groups)
    return {
        "specificity": value[0],
        "sensitivity": value[1],
        "low": low[1],
        "high": high[1],
        "specificity_low": low[0],
        "specificity_high": high[0],
    }


def net_benefit(
    sensitivity: np.ndarray | float, alarm_rate: np.ndarray | float, prevalence: float
) -> np.ndarray:
    """Return true positives less false ones, which count by each threshold's odds, per person."""
    return sensitivity * prevalence - alarm_rate * (1 - prevalence) * THRESHOLDS / (1 - THRESHOLDS)


def decision_table(
    cases: np.ndarray, probabilities: np.ndarray, groups: np.ndarray, worth: np.ndarray
) -> pd.DataFrame:
    """Return the net benefit of treating from each threshold. Each sample stands for ``worth`` people."""
    treated, prevalence = probabilities[:, None] >= THRESHOLDS, worth[cases].sum() / worth.sum()

    def bounds(weights: np.ndarray, pseudo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rates = []
        for kind, extra in zip((~cases, cases), np.hsplit(pseudo, 2), strict=True):
            own = weights[:, kind] * worth[kind] / worth[kind].mean()
            hits, size = own @ treated[kind], own.sum(axis=1, keepdims=True) + extra
            rates.append((hits / size, (hits + extra) / size))
        (fewest_alarms, most_alarms), (fewest_found, most_found) = rates
        return net_benefit(fewest_found, most_alarms, prevalence), net_benefit(
            most_found, fewest_alarms, prevalence
        )

    value, (low, high) = (
        bounds(np.ones((1, len(cases))), np.zeros((1, 2)))[0][0],
        bands(bounds, cases, groups),
    )
    ends = {"low": np.minimum(low, value), "high": np.maximum(high, value)}
    return pd.DataFrame({"threshold": THRESHOLDS, "net_benefit": value} | ends)
