"""Notice a patient or source in the file names that the user has not made a group."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from morphotex.audit.baselines import Problem, predictions, squared_distances
from morphotex.audit.memory import remembered
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import join_groups, pattern_keys
from morphotex.errors import InputError, abridge
from morphotex.executors.local import thread_map
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.summaries import Summaries
from morphotex.folds import group_counts, inner_splits
from morphotex.study.trainer import Trainer

FOLDS = 5
MOST_ROWS = 1000
_RUN = 20
_MOST_WORDS = 6
#: Samples resemble their own source this many standard deviations more often than chance.
_SIGNIFICANCE = 5
_CLEAR_DROP = 0.03
_LARGEST_SHARE = 0.3
#: Up to this many values that each occur in every class are a setting, such as the magnification.
_MOST_SETTINGS = 12


@dataclass(frozen=True)
class Suspect:
    """A way to group the samples that their appearance supports."""

    subject: str
    option: str
    keys: dict[str, str]


def neighbouring_rows(dataset: Dataset, seed: int) -> np.ndarray:
    """Return at most `MOST_ROWS` rows, in runs of neighbouring names, so that a source keeps several."""
    rows = np.arange(len(dataset))
    runs = np.random.default_rng(seed).permutation(len(dataset) // _RUN + 1)[: MOST_ROWS // _RUN]
    return rows if len(dataset) <= MOST_ROWS else rows[np.isin(rows // _RUN, runs)]


def find_suspect(extractor: Extractor, dataset: Dataset, recipe: Recipe) -> Suspect | None:
    """Return the part of the names, or the column, that a quick learner gains most from."""
    if dataset.table or len(dataset.target.classes()) < 2:
        return None
    best = remembered(
        extractor,
        dataset,
        recipe.only([]).fixed(),
        "suspect",
        lambda: _likeliest_option(extractor, dataset, recipe.seed),
    )
    if best is None:
        return None
    option, value = best
    if option == "--group":
        return Suspect(f"The column '{value}'", shlex.join(best), _column_keys(dataset, value))
    keys, value = _pattern_keys(dataset, value)
    examples = abridge(list(dict.fromkeys(keys.values()))[:3])
    return Suspect(f"A part of the file names ({examples}, ...)", shlex.join([option, value]), keys)


def forgotten_group(
    extractor: Extractor,
    dataset: Dataset,
    recipe: Recipe,
    suspect: Suspect,
    folds: int,
    known: float | None = None,
) -> Finding | None:
    """Cross-validate again with the suspect's groups. ``known`` is the score without them."""
    grouped = join_groups(dataset, suspect.keys)
    if _fewest_groups(grouped.labels, grouped.groups) < 2:
        return None

    def score(data: Dataset) -> float:
        trainer = Trainer.of(extractor, data, recipe)
        return remembered(extractor, data, recipe, ("score", folds), lambda: _score(trainer, recipe, folds))

    before, after = score(dataset) if known is None else known, score(grouped)
    message = (
        f"{suspect.subject} looks like a patient or source. With its samples kept together, balanced "
        f"accuracy falls from {before:.3f} to {after:.3f}, the score to expect on new ones. "
        f"Use: {suspect.option}"
    )
    return Finding("forgotten_group", message) if before - after >= _CLEAR_DROP else None


def _likeliest_option(extractor: Extractor, whole: Dataset, seed: int) -> tuple[str, str] | None:
    rows = neighbouring_rows(whole, seed)
    dataset, distances, best, largest = whole.subset(rows), None, None, 0.0
    for (option, value), groups in _groupings(dataset).items():
        if distances is None:
            distances = squared_distances(Summaries.of_samples(extractor, whole, rows).records["appearance"])
        if _resemblance(distances, dataset, groups) >= _SIGNIFICANCE:
            before, after = (
                _quick_score(distances, dataset, each, seed) for each in (dataset.groups, groups)
            )
            if before - after > largest:
                best, largest = (option, value), before - after
    return best


def _patterns(ids: list[str]) -> Iterator[str]:
    """Yield patterns for the first words of a file's name, for each later word, and for two usual forms."""
    stems = [name.rpartition("/")[2].rpartition(".")[0] for name in ids]
    separators = "".join(separator for separator in "_ ()-" if any(separator in stem for stem in stems))
    word, gap = f"[^/.{separators}]+", f"[.{separators}]+"
    most = min(_MOST_WORDS, max(len(re.findall(word, stem)) for stem in stems))
    yield f"({word})[^/]*$"
    yield r"([^/\d]*\d+)[^/]*$"
    for number in range(1, most):
        yield f"({word}(?:{gap}{word}){{{number}}})[^/]*$"
        yield f"(?:^|/)(?:{word}{gap}){{{number}}}({word})[^/]*$"
    # The minute in which a photograph was taken.
    yield r"(\d{8}[_-]\d{4})\d\d[^/]*$"


def _pattern_keys(dataset: Dataset, pattern: str) -> tuple[dict[str, str], str]:
    """Return each sample's key, and the pattern, widened if need be so that it matches every name."""
    try:
        return pattern_keys(dataset, pattern), pattern
    except InputError:
        widened = f"{pattern}|([^/]+)$"
        return pattern_keys(dataset, widened), widened


def _column_keys(dataset: Dataset, name: str) -> dict[str, str]:
    return {sample.id: sample.extras.get(name, "") for sample in dataset.samples}


def _groupings(dataset: Dataset) -> dict[tuple[str, str], np.ndarray]:
    """Return the groups that each option would give, for those that could be patients or sources."""
    columns = dict.fromkeys(name for sample in dataset.samples for name in sample.extras)
    options = {("--group", name): _column_keys(dataset, name) for name in columns}
    options |= {("--group-pattern", text): _pattern_keys(dataset, text)[0] for text in _patterns(dataset.ids)}
    present, found, tried = len(set(dataset.groups)), {}, set()
    for option, keys in options.items():
        codes = pd.factorize(np.array(list(keys.values())))[0]
        if not 4 <= codes.max() + 1 <= 0.9 * len(dataset) or codes.tobytes() in tried:
            continue
        tried.add(codes.tobytes())
        groups = pd.factorize(join_groups(dataset, keys).groups)[0]
        counts = group_counts(dataset.labels, groups)[1]
        setting = len(counts) <= _MOST_SETTINGS and counts.all()
        usable = 4 <= len(counts) <= 0.9 * present and _fewest_groups(dataset.labels, groups) >= 2
        # Holding out a group that is much of the data lowers a score for want of training samples alone.
        even = counts.sum(axis=1).max() <= _LARGEST_SHARE * len(groups)
        if usable and even and not setting:
            found[option] = groups
    return found


def _fewest_groups(labels: np.ndarray, groups: np.ndarray) -> int:
    return int((group_counts(labels, groups)[1] > 0).sum(axis=0).min())


def _resemblance(distances: np.ndarray, dataset: Dataset, groups: np.ndarray) -> float:
    """Return the z-score of how often a sample's nearest classmate, from another group, shares its source."""
    labels, present = pd.factorize(dataset.labels)[0], pd.factorize(dataset.groups)[0]
    classmates = (labels[:, None] == labels) & (present[:, None] != present)
    related = classmates & (groups[:, None] == groups)
    chances = related.sum(axis=1) / np.maximum(classmates.sum(axis=1), 1)
    hits = related[np.arange(len(groups)), np.where(classmates, distances, np.inf).argmin(axis=1)]
    return float((hits - chances).sum() / np.sqrt((chances * (1 - chances)).sum() + 1))


def _quick_score(distances: np.ndarray, dataset: Dataset, groups: np.ndarray, seed: int) -> float:
    repeats = [
        Problem.of(dataset.labels, groups, seed + repeat) for repeat in range(1 + 2 * (len(groups) < 300))
    ]
    return float(np.mean([each.score(predictions(distances, each)) for each in repeats]))


def _score(trainer: Trainer, recipe: Recipe, folds: int) -> float:
    labels, groups = trainer.dataset.labels, trainer.dataset.groups
    splits = inner_splits(labels, groups, min(folds, _fewest_groups(labels, groups)), recipe.seed)

    def held_out(split: tuple[np.ndarray, np.ndarray]) -> pd.DataFrame:
        return trainer.outcomes(trainer.fit(recipe, split[0]), split[1])

    return trainer.task.scores(
        pd.concat(thread_map(held_out, splits, trainer.extractor.executor.workers))
    ).value()
