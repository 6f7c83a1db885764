"""How much of the class the site alone tells, and what a model scores where the site cannot help it."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from morphotex.audit.baselines import Problem, lookup_accuracy
from morphotex.audit.site_words import is_fact, names_site
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.errors import abridge
from morphotex.folds import group_counts, holds_out_sites
from morphotex.io.tables.cells import is_missing, name_key, value_key
from morphotex.io.tables.numbers import is_number
from morphotex.learners.balance import row_weights
from morphotex.study.intervals import Extremes, estimates, mean_bounds
from morphotex.study.metric import Metric
from morphotex.study.result import Result

_LEAST_SAMPLES = 20
_NEARLY_ALWAYS = 0.9
#: A class counts as having its sites to itself in spite of this share of other samples.
_STRAYS = 0.02
#: Without a word that says so, only this many different numbers are taken for the codes of sites.
_MOST_CODES = 12
#: From a grade's lowest value to its highest, this much of the change in a class's share is one way.
_STEADY = 0.6
#: Sites that favour a class give it away from this gap on, and wholly from the second.
_CLEAR_GAP, _WHOLE_GAP = 0.6, 0.85
#: Fewer samples that go against a column than this number, or this share, may be slips in the labels.
_LEAST_EXCEPTIONS, _EXCEPTIONS = 5, 0.03
_SIGNIFICANCE = 3.5
_BATCH_EFFECT = 0.001
_ENOUGH_SITES = 3


@dataclass(frozen=True)
class Site:
    """A column that may say where samples come from.

    It ``is_named`` if its words or ``--site`` say so, and ``is_held_out`` if no fold parts any of its values.
    """

    heading: str
    values: np.ndarray
    is_named: bool
    problem: Problem
    classes: np.ndarray
    is_held_out: bool

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's site, and the (sites, classes) counts."""
        return group_counts(self.problem.y, self.values)

    @property
    def isolated(self) -> np.ndarray:
        """Whether each class comes only from sites that have no other."""
        site_of, counts = self.cells
        stated = counts[np.unique(site_of[self.values != ""])]
        shares = stated / np.maximum(stated.sum(axis=0), 1)
        return (shares * (shares >= (1 - _STRAYS) * shares.sum(axis=1, keepdims=True))).sum(
            axis=0
        ) >= 1 - _STRAYS

    @property
    def is_pure(self) -> bool:
        return bool(self.isolated.all())

    @cached_property
    def shares(self) -> np.ndarray:
        """(samples, classes): the share of each class that comes from a sample's site, in the other folds."""
        (site_of, counts), y = self.cells, self.problem.y
        shares = np.zeros((len(y), self.problem.classes))
        for train, test in self.problem.splits:
            known = np.zeros(counts.shape)
            np.add.at(known, (site_of[train], y[train]), 1)
            shares[test] = (known / known.sum(axis=0))[site_of[test]]
        # An empty cell names no site, and is often what a healthy subject has in a column about the disease.
        return shares * (self.values != "")[:, None]

    @cached_property
    def hits(self) -> np.ndarray:
        """Whether a sample's class has the largest of its `shares`. Ties divide the hit."""
        best = self.shares == self.shares.max(axis=1, keepdims=True)
        return best[np.arange(len(best)), self.problem.y] / best.sum(axis=1)

    @cached_property
    def favoured(self) -> np.ndarray:
        """(samples, classes): whether a class is over-represented at a sample's site."""
        return self.shares > self.shares.mean(axis=1, keepdims=True)

    @cached_property
    def gaps(self) -> np.ndarray:
        """How much more often each class is `favoured` for its own samples than for the rest."""
        members = np.eye(self.problem.classes)[self.problem.y]
        return np.subtract(
            *(np.average(self.favoured, axis=0, weights=side) for side in (members, 1 - members))
        )

    @property
    def accuracy(self) -> float:
        return float(np.average(self.hits, weights=row_weights(self.problem.y)))

    @property
    def can_be_held_out(self) -> bool:
        return bool(np.count_nonzero(self.cells[1], axis=0).min() >= _ENOUGH_SITES)

    @property
    def advice(self) -> str:
        if self.is_held_out or not self.can_be_held_out:
            return "Add samples of every class from each site."
        options = shlex.join(["--site", self.heading, "evaluation=sites"])
        return f"Score it on sites that it has not seen, with: {options}"

    @cached_property
    def alone(self) -> Metric:
        y = self.problem.y
        return within_score(self.hits, y, np.zeros(len(y)), self.problem.groups)


def sites(dataset: Dataset, seed: int, fold_of: np.ndarray | None = None) -> list[Site]:
    """Return the columns that may be sites and tell something of the class, the likeliest first."""
    if len(dataset) < _LEAST_SAMPLES or len(dataset.target.classes()) < 2:
        return []
    problem, found = None, []
    for heading, values in _columns(dataset):
        distinct = set(values.tolist()) - {""}
        is_stated = heading == dataset.options.site
        if not 2 <= len(distinct) <= len(dataset) / 2 or (is_fact(heading, distinct) and not is_stated):
            continue
        if len(set(dataset.labels[values != ""].tolist())) < 2:
            continue
        is_named, are_numbers = is_stated or names_site(heading, distinct), all(map(is_number, distinct))
        if are_numbers and not (is_stated or _are_codes(values, dataset, is_named=is_named)):
            continue
        problem = problem or Problem.of(dataset.labels, dataset.groups, seed)
        is_held_out = fold_of is not None and holds_out_sites(values, fold_of)
        site = Site(heading, values, is_named, problem, np.unique(dataset.labels), is_held_out)
        # The interval is dear, and most columns are nowhere near needing it.
        if site.accuracy > problem.chance + problem.error(problem.chance):
            found.append(site)
    found.sort(key=lambda site: (not site.is_named, site.is_pure, -site.accuracy))
    return [site for site in found if site.alone.beats_chance]


def site_findings(dataset: Dataset, seed: int, fold_of: np.ndarray | None = None) -> Iterator[Finding]:
    """Report what the sites alone score, unless the folds ``fold_of`` already deny the model that help."""
    found = [
        site for site in sites(dataset, seed, fold_of) if not (site.is_held_out and site.can_be_held_out)
    ]
    for site in _reported(found):
        told = f"The column '{site.heading}' alone predicts the class: {_stated(site.alone)}."
        if site.is_named and (apart := site.classes[site.isolated & (site.gaps >= _CLEAR_GAP)].tolist()):
            names = abridge(f"'{name}'" for name in apart)
            message = f"The sites that give {names} give no other class, so a model need only know the site."
            yield Finding("shortcut", f"{told} {message} {site.advice}")
        else:
            doubt = "The" if site.is_named else "If it is a site, instrument or batch, the"
            yield Finding("site", f"{told} {doubt} model may learn that instead of the subject.")
    for site in found:
        is_close = lookup_accuracy(site.values, site.problem.y) >= _NEARLY_ALWAYS
        if site.is_pure and is_close and not site.is_named and not dataset.table:
            yield Finding(
                "metadata",
                f"Each value of the column '{site.heading}' goes with one class. If it is a site, instrument "
                "or date, and not the diagnosis again, the model may learn that instead of the subject.",
            )


def within_sites(result: Result, found: list[Site]) -> Iterator[tuple[Site, Metric, Finding]]:
    """Score the held-out answers within the sites that have several classes."""
    if not found:
        return
    outcomes, overall, reported = result.outcomes, result.score, _reported(found)
    rows, correct = outcomes.index.to_numpy(), (outcomes["label"] == outcomes["predicted"]).to_numpy()
    for site in found:
        if site.is_pure:
            continue
        within = within_score(correct, site.problem.y[rows], site.values[rows], site.problem.groups[rows])
        # Where no held-out site has two classes the score is undefined, and nothing shows that any is left.
        is_left = within.beats_chance or _lead(within) > _lead(overall) / 2
        explains = overall.beats_chance and site.alone.high >= overall.value and not is_left
        falls, followed = within.falls_short_of(overall.worst), _followed(site, outcomes)
        is_shown = (followed & (falls | (site.gaps >= _CLEAR_GAP))).any()
        if site.is_named:
            is_shortcut = explains and (is_shown or falls or site.gaps.max() >= _WHOLE_GAP)
        else:
            is_shortcut = explains and is_shown and _shifts_measurements(result.dataset, site)
        left = f"the model scores {_stated(within)}" if within.n else "no two classes can be compared"
        message = (
            f"Within each '{site.heading}', {left}. Across them it scores {overall.value:.3f}, and the "
            f"column alone {site.alone.value:.3f}."
        )
        if is_shortcut:
            yield site, within, Finding("shortcut", f"{message} The score comes from the site. {site.advice}")
        elif any(site is each for each in reported):
            yield site, within, Finding("site", message)


def _reported(found: list[Site]) -> list[Site]:
    """Keep the named sites, or else the likeliest column that does not merely refine the class."""
    return [site for site in found if site.is_named] or [site for site in found if not site.is_pure][:1]


def further_columns(dataset: Dataset) -> list[str]:
    """Return the headings of the samples' extras. The stated site is among those if it is also the group."""
    headings = dict.fromkeys(name for sample in dataset.samples for name in sample.extras)
    site = dataset.options.site
    return [name for name in headings if site is None or name_key(name) != name_key(site)]


def _columns(dataset: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the stated site, a label table's further columns, and the features that could be sites."""
    if dataset.options.site:
        yield dataset.options.site, dataset.sites
    for heading in further_columns(dataset):
        cells = [sample.extras.get(heading, "") for sample in dataset.samples]
        spelled = {value_key(cell): "" if is_missing(cell) else cell for cell in sorted(set(cells))}
        merged = {cell: spelled[value_key(cell)] for cell in set(cells)}
        yield heading, np.array([merged[cell] for cell in cells])
    if table := dataset.table:
        for column, numbers in zip(table.columns, table.values.T, strict=True):
            if column.categories or names_site(column.name, ()):
                codes, distinct = pd.factorize(numbers)
                names = [column.categories[int(n)] if column.categories else f"{n:.15g}" for n in distinct]
                yield column.name, np.array([*names, ""])[codes]


def _are_codes(values: np.ndarray, dataset: Dataset, *, is_named: bool) -> bool:
    """Say whether numbers name things. A measurement has fractions, and a class goes with a grade."""
    filled = values != ""
    if not all(value_key(value).isdigit() for value in set(values[filled].tolist())):
        return False
    if is_named or dataset.table:
        return is_named
    counts = group_counts(dataset.labels[filled], [int(value_key(value)) for value in values[filled]])[1]
    steps = np.diff(counts / counts.sum(axis=1, keepdims=True), axis=0)
    is_grade = (np.abs(steps.sum(axis=0)) > _STEADY * np.abs(steps).sum(axis=0)).any()
    return len(counts) == 2 or (len(counts) <= _MOST_CODES and not is_grade)


def _followed(site: Site, outcomes: pd.DataFrame) -> np.ndarray:
    """Say of each class whether the sites that favour it draw that answer, whatever the truth."""
    answers = outcomes["predicted"].to_numpy()[:, None] == site.classes
    y = site.problem.y[outcomes.index]
    favoured = pd.DataFrame(site.favoured[outcomes.index], dtype=float)
    there, called = favoured.groupby(y), pd.DataFrame(answers, dtype=float).groupby(y)
    # The Mantel-Haenszel test, with the true classes as strata.
    excess = ((favoured - there.transform("mean")) * answers).sum()
    variance = (there.var() * called.var()).mul(there.size(), axis=0).sum()
    exceptions = np.minimum(there.sum(), there.count() - there.sum()).sum()
    enough = exceptions >= max(_LEAST_EXCEPTIONS, _EXCEPTIONS * len(y))
    return (enough & (excess > _SIGNIFICANCE * np.sqrt(variance))).to_numpy()


def _shifts_measurements(dataset: Dataset, site: Site) -> bool:
    """Say whether the site shows in other features, as a batch does and a mere category need not."""
    if not (table := dataset.table):
        return True
    others = [k for k, each in enumerate(table.columns) if each.name != site.heading and not each.categories]
    values, (site_of, counts) = pd.DataFrame(table.values[:, others]), site.cells
    by_class, by_cell = (
        values.groupby(keys).transform("mean") for keys in (site.problem.y, [site.problem.y, site_of])
    )
    cells = np.count_nonzero(counts)
    between, inside = cells - site.problem.classes, values.count() - cells
    ratios = (
        ((by_cell - by_class) ** 2).where(values.notna()).sum()
        / between
        / (((values - by_cell) ** 2).sum() / inside)
    )
    return bool((stats.f.sf(ratios, between, inside) * len(others) < _BATCH_EFFECT).any())


def within_score(correct: np.ndarray, y: np.ndarray, values: np.ndarray, groups: np.ndarray) -> Metric:
    """Return the mean of the sites' balanced accuracies, each weighted by the inverse of its variance."""
    (site_of, counts), y = group_counts(y, values), np.unique(y, return_inverse=True)[1]
    held = np.count_nonzero(counts, axis=1)
    if not (mixed := held[site_of] > 1).any():
        return Metric(np.nan, np.nan, np.nan, 0, np.nan)
    site_weights = (
        (held > 1) * held**2 / np.divide(1, counts, out=np.zeros(counts.shape), where=counts > 0).sum(axis=1)
    )
    weights = ((site_weights / held)[site_of] / counts[site_of, y])[mixed] / site_weights.sum()
    correct, y = correct[mixed].astype(float), y[mixed]

    def bounds(drawn: np.ndarray, pseudo: np.ndarray) -> Extremes:
        ends = np.zeros((2, len(drawn)))
        for k, label in enumerate(np.unique(y)):
            own = weights[members := y == label]
            # Scaled so that the pseudo-group weighs as much as the samples that decide the recall.
            scaled = drawn[:, members] * own * own.sum() / (own @ own)
            ends += own.sum() * np.array(mean_bounds(correct[members], scaled, pseudo[:, [k]]))
        return {"score": (ends[0], ends[1])}

    return estimates(bounds, y, groups[mixed], {"score": np.average(1 / held, weights=site_weights)})["score"]


def _lead(score: Metric) -> float:
    """Return the share of the way from chance to perfect."""
    return (score.value - score.chance) / (1 - score.chance)


def _stated(score: Metric) -> str:
    return f"balanced accuracy {score} on {score.n} samples, where chance is {score.chance:.2f}"
