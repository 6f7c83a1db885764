"""The held-out score at each site."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from morphotex.data.findings import Finding
from morphotex.errors import count
from morphotex.study.metric import UNDEFINED, Metric, table_row
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.task import Task

_MEAN = "(mean of sites)"
#: Past this many sites, only the largest of those with enough groups have rows of their own.
_FEW_SITES, _MOST_SITES, _LEAST_GROUPS = 20, 50, 5


def site_scores(task: Task, result: Result) -> Iterator[Finding | Exhibit]:
    """Score each site, and point out any that lags clearly."""
    outcomes, main = result.outcomes, result.main_metric
    if not any(sites := result.dataset.sites[outcomes.index]):
        return
    shown, rest = _by_site(outcomes, sites)
    parts = {name: task.scores(own, task.positive) for name, own in (shown | rest).items()}
    measured = {name: scores.supported() for name, scores in parts.items()}
    sole = sorted({name for scores in parts.values() for name in scores.sole_metrics()})
    names = list(dict.fromkeys([main, *task.scores(outcomes, task.positive).key_metrics(), *sole]))
    rows = [{"site": name} | table_row(parts[name].outcomes, own, names) for name, own in measured.items()]
    if len(shown) > 1:
        means = {name: mean_metric([measured[site].get(name, UNDEFINED) for site in shown]) for name in names}
        rows.append({"site": _MEAN} | table_row(pd.concat(shown.values()), means, names))
    judged = task.scores.for_subgroups or main
    for site in shown:
        if (score := measured[site].get(judged, UNDEFINED)).falls_short_of(result.metrics[judged].worst):
            yield Finding(
                "weak_subgroup",
                f"At the site '{site}', {judged} is {score.poor} {score}, on {score.n} samples.",
            )
    title = "Scores at each held-out site" if result.holds_out_sites else "Scores at each site"
    plot = Plot("site", main, "low", "high", kind="bars")
    yield Exhibit("sites", title, pd.DataFrame(rows), _caption(result), plot, headline=True)


def mean_metric(metrics: Sequence[Metric]) -> Metric:
    """Return the mean of those independent estimates that have an interval, weighted by their samples.

    The distances to their intervals' ends add in squares (Zou and Donner 2008).
    """
    if not (defined := [metric for metric in metrics if np.isfinite(metric.low)]):
        return UNDEFINED
    value, low, high, n, chance = np.array([(m.value, m.low, m.high, m.n, m.chance) for m in defined]).T
    mean, weights = np.average(value, weights=n), n / n.sum()
    below, above = (np.linalg.norm(weights * (end - value)) for end in (low, high))
    return Metric(
        mean, mean - below, mean + above, int(n.sum()), weights @ chance, defined[0].higher_is_better
    )


def _by_site(
    outcomes: pd.DataFrame, sites: np.ndarray
) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """Return the outcomes of each site that has a row of its own, and those of the other rows."""
    sizes = outcomes["group"].groupby(sites).nunique().drop("", errors="ignore")
    shown = sizes if len(sizes) <= _FEW_SITES else sizes[sizes >= _LEAST_GROUPS].nlargest(_MOST_SITES)
    small = sizes.index.difference(shown.index)
    rest = {f"({count(len(small), 'smaller site')})": np.isin(sites, small), "(no site)": sites == ""}
    return (
        {name: outcomes[sites == name] for name in sorted(shown.index)},
        {name: outcomes[rows] for name, rows in rest.items() if rows.any()},
    )


def _caption(result: Result) -> str:
    if result.holds_out_sites:
        trained = "Each site was answered by a model that had seen none of its samples. "
    elif result.is_study:
        trained = "The models may have been trained on other samples of the same site. "
    else:
        trained = ""
    return (
        f"{trained}Intervals are 95%, by group inside each site. What a site's samples cannot support is "
        f"undefined. The row {_MEAN} is the mean of the named sites, weighted by their samples: unlike "
        "the pooled score, it gains nothing from telling sites apart."
    )
