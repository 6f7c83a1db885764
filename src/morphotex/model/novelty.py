"""Notice out-of-distribution input: unlike the training data, on which no score was measured."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from morphotex.columns import Columns
from morphotex.data.dataset import Dataset
from morphotex.extraction.appearance import COARSE, KINDS
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.summaries import Summaries, summarise
from morphotex.folds import assign_folds, splits
from morphotex.learners.balance import even_sample
from morphotex.learners.disclosure import principal_axes

_MOST_ROWS = 2000
_MOST_EXAMPLES = 256
_MOST_AXES = 32
_FOLDS = 5
_NEIGHBOURS = 5
_FAMILIAR_SHARE = 0.99
_LEAST_SPREAD = 0.3
#: Added to the log distance of an image of a new size, and of one of a rare or new kind.
_NEW_SIZE, _RARE_KIND, _NEW_KIND = 0.35, 0.35, np.inf
_SIZE_TOLERANCE = 1.1
_RARE_SHARE = 0.02
#: A row may lack this share of the values that the emptiest training rows have.
_MOST_LOST = 0.25

Space = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Novelty:
    """Measures how far an input lies from the training samples, against how far those lie from each other.

    An image is judged by its general appearance and a table's row by its values, so this serves every task
    and descriptor. One in a hundred training samples passes ``threshold`` when its group is held out.

    Attributes
    ----------
    space : dict of ndarray
        The scaling and the examples: the appearances of a few hundred images, or a table's mean row alone.
    used : list of int
        The columns of a table, or the numbers of an appearance, that count; if empty, all do.
    """

    space: Space
    threshold: float
    used: list[int] = field(default_factory=list)

    @classmethod
    def learn(
        cls, extractor: Extractor, dataset: Dataset, seed: int, names: Collection[str] = ()
    ) -> Self | None:
        """Learn from a data set, and of a table from the columns ``names``. One group is too few."""
        rows = even_sample(np.unique(dataset.strata, return_inverse=True)[1], _MOST_ROWS, seed)
        rows = np.random.default_rng(seed).permutation(rows)
        if len(np.unique(groups := dataset.groups[rows])) < 2:
            return None
        if dataset.table:
            used = [n for n, column in enumerate(dataset.table.columns) if not names or column.name in names]
            columns = [dataset.table.columns[n] for n in used]
            values = _coded(dataset.table.values[rows][:, used], columns)
            learn = partial(_learn_table_space, floor=_table_floor(values, columns))
            threshold = _held_out_threshold(learn, values, groups, seed)
            return cls(learn(values) | _learn_gaps(values), threshold, used)
        records = Summaries.of_samples(extractor, dataset, rows).records
        values, formats = records["appearance"][:, COARSE], _formats(records)
        threshold = _held_out_threshold(_learn_image_space, values, groups, seed, formats)
        return cls(_learn_image_space(values) | _learn_formats(formats), threshold, COARSE.tolist())

    @property
    def has_examples(self) -> bool:
        """Whether it keeps training samples, as that of a table did in format 1."""
        return len(self.space["examples"]) > 1

    def without_examples(self) -> Self:
        """Return the check of a table that keeps no row, learned from the rows that this one keeps."""
        space, axes = self.space, self.space["axes"].astype(np.float64)
        examples = space["examples"] * space["step"]
        standard = examples + (examples @ axes.T * space["shrinkage"] / (1 - space["shrinkage"])) @ axes
        scaling: Space = {key: space[key] for key in ("centre", "spread", "missing") if key in space}
        values = space["centre"] + np.nan_to_num(space["spread"], posinf=0) * 2 * np.sinh(standard / 2)
        learn = partial(_learn_ellipsoid, scaling)
        threshold = _held_out_threshold(learn, values, np.arange(len(values)), seed=0)
        return replace(self, space=learn(values), threshold=threshold)

    def doubts(self, records: np.ndarray) -> np.ndarray:
        """Say which images are unfamiliar, given their summaries."""
        penalties = np.add(*_format_penalties(self.space, _formats(records)))
        values = records["appearance"][:, self.used or slice(None)]
        return _outlier_scores(self.space, values) + penalties > self.threshold

    def usual_shape(self, shape: tuple[int, ...]) -> tuple[int, int] | None:
        """Return the (rows, columns) that bring an image to the training images' size, if it has another."""
        if not _format_penalties(self.space, np.array([[*sorted(shape[:2]), 0]]))[0][0]:
            return None
        area = shape[0] * shape[1]
        factor = np.sqrt(np.clip(area, *self.space["areas"]) / area)
        return max(round(shape[0] * factor), 1), max(round(shape[1] * factor), 1)

    def at_any_size(self) -> Self:
        """Return the check to which no size is new."""
        return replace(self, space=self.space | {"sides": np.array([[0], [np.inf]])})

    def of_image(self, image: np.ndarray) -> str | None:
        """Return why an image in the standard form is unfamiliar, or ``None`` if it is not."""
        record = summarise(image)
        if not self.doubts(record)[0]:
            return None
        size, kind = _format_penalties(self.space, _formats(record))
        reasons = [f"it is {KINDS[record['kind'][0]]}"] if kind[0] else []
        if size[0]:
            reasons.append(f"it is {image.shape[1]} x {image.shape[0]} pixels")
        unlike = f": unlike them, {' and '.join(reasons)}" if reasons else ""
        return f"Do not rely on this answer. The image does not look like the training images{unlike}."

    def of_rows(self, values: np.ndarray, columns: Columns) -> list[str | None]:
        """Return why each row of a table is unfamiliar, or ``None`` where it is not."""
        columns = [columns[n] for n in self.used]
        coded = _coded(values[:, self.used], columns)
        outlying = _outlier_scores(self.space, coded) > self.threshold
        furthest = np.abs(_standard(self.space, coded)).argmax(axis=1)
        # What is missing is taken as the centre, so a nearly empty row would be the most usual of all.
        empty = coded[:, -1] > self.space.get("missing", 1)
        outlying, furthest = outlying | empty, np.where(empty, -1, furthest)
        names = [f"'{c.name}'" for c in columns for _ in c.categories or [c]] + ["how much is missing"]
        return [
            f"Do not rely on this answer. The row is unlike the training rows, above all in {names[column]}."
            if unfamiliar
            else None
            for unfamiliar, column in zip(outlying, furthest, strict=True)
        ]


def _held_out_threshold(
    learn: Callable[[np.ndarray], Space],
    values: np.ndarray,
    groups: np.ndarray,
    seed: int,
    formats: np.ndarray | None = None,
) -> float:
    scores, penalties = np.zeros((2, len(values)))
    for train, test in splits(assign_folds(np.zeros(len(values)), groups, _FOLDS, seed)):
        scores[test] = _outlier_scores(learn(values[train]), values[test])
        if formats is not None:
            penalties[test] = np.add(*_format_penalties(_learn_formats(formats[train]), formats[test]))
    return _threshold(scores, penalties, len(set(groups)))


def _threshold(scores: np.ndarray, penalties: np.ndarray, groups: int) -> float:
    """Return a high quantile. Few groups do not reach it, so it is also extrapolated, with room for error."""
    middle, high = np.quantile(scores, [0.5, 0.9])
    # The most outlying sample is passed over: in a small set it would decide the quantile alone.
    top = np.quantile(np.sort(scores + np.minimum(penalties, 1))[:-1], _FAMILIAR_SHARE)
    return float(max(top, middle + (1.8 + min(20 / groups, 1)) * (high - middle), np.log(1.1)))


def _coded(values: np.ndarray, columns: Columns) -> np.ndarray:
    """Give each category a column, and add the share of each row that is missing."""
    parts = [
        np.where(np.isnan(own), np.nan, own == np.arange(len(column.categories)))
        if column.categories
        else own
        for own, column in zip(values.T[:, :, None], columns, strict=True)
    ]
    return np.hstack([*parts, np.isnan(values).mean(axis=1, keepdims=True)])


def _table_floor(coded: np.ndarray, columns: Columns) -> np.ndarray:
    """Return each column's least spread, so that a rare category or value is not an enormous distance."""
    nominal = np.array([bool(c.categories) for c in columns for _ in c.categories or [c]] + [False])
    deviation = np.ma.masked_invalid(coded).std(axis=0).filled(0)
    floor = np.where(nominal, 0.7, np.where(deviation > 0, deviation / 2, np.inf))
    floor[-1] = 0.05
    return floor


def _learn_gaps(coded: np.ndarray) -> Space:
    emptiest = np.quantile(coded[:, -1], _FAMILIAR_SHARE)
    return {"missing": np.array(emptiest + _MOST_LOST * (1 - emptiest))}


def _formats(records: np.ndarray) -> np.ndarray:
    """Return each image's shorter side, its longer side, and which of `KINDS` it is."""
    return np.column_stack([np.sort(records["shape"], axis=1), records["kind"]])


def _learn_formats(formats: np.ndarray) -> Space:
    least, most = formats[:, :2].min(axis=0), formats[:, :2].max(axis=0)
    # The more that sizes vary, the less it means to lie just outside them.
    tolerance = _SIZE_TOLERANCE * (most / np.maximum(least, 1)) ** 0.15
    sides = np.array([least / tolerance, most * tolerance])
    areas = np.quantile(formats[:, :2].prod(axis=1, dtype=float), [0.25, 0.75])
    kinds = np.bincount(formats[:, 2], minlength=len(KINDS)) / len(formats)
    return {"sides": sides, "areas": areas, "kinds": kinds}


def _format_penalties(space: Space, formats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    least, most = space["sides"]
    new_size = ((formats[:, :2] < least) | (formats[:, :2] > most)).any(axis=1)
    share = space["kinds"][formats[:, 2]]
    return new_size * _NEW_SIZE, np.select([share == 0, share < _RARE_SHARE], [_NEW_KIND, _RARE_KIND])


def _learn_scaling(values: np.ndarray, floor: np.ndarray) -> Space:
    known = np.ma.masked_invalid(values)
    centre = np.ma.median(known, axis=0).filled(0)
    return {"centre": centre, "spread": np.hypot(np.abs(known - centre).mean(axis=0).filled(0), floor)}


def _learn_table_space(values: np.ndarray, floor: np.ndarray) -> Space:
    return _learn_ellipsoid(_learn_scaling(values, floor), values)


def _learn_ellipsoid(scaling: Space, values: np.ndarray) -> Space:
    """Measure from the mean, by a Mahalanobis distance on axes from which no row can be read."""
    standard = _standard(scaling, values[: 2 * _MOST_EXAMPLES])
    axes, variances = principal_axes(standard - standard.mean(axis=0))
    space = scaling | _whitening(axes, variances)
    whitened = _whitened(space, values)
    space |= {"examples": whitened.mean(axis=0, keepdims=True), "step": np.array(1.0)}
    return space | {"reach": _distances(space, whitened).mean(axis=0)}


def _whitening(axes: np.ndarray, variances: np.ndarray) -> Space:
    """Shrink the directions in which the training data varies much, so that the others count."""
    rest = max(0.1, variances[_MOST_AXES:].max(initial=0))
    shrinkage = 1 - np.sqrt(rest / (variances[:_MOST_AXES] + rest))
    return {"axes": axes[:_MOST_AXES].astype(np.float16), "shrinkage": shrinkage}


def _learn_image_space(values: np.ndarray) -> Space:
    space = _learn_scaling(values, np.array(_LEAST_SPREAD))
    standard = _standard(space, values[: 2 * _MOST_EXAMPLES])
    _, lengths, axes = np.linalg.svd(standard - standard.mean(axis=0), full_matrices=False)
    space |= _whitening(axes, lengths**2 / len(standard))
    examples = _whitened(space, values[:_MOST_EXAMPLES])
    space["step"] = np.array(max(np.abs(examples).max(), 1e-6) / 127)
    space["examples"] = (examples / space["step"]).round().astype(np.int8)
    # An example's very nearest are often its own group, which would make its surroundings look crowded.
    apart = np.sort(_distances(space, examples), axis=1)
    space["reach"] = apart[:, min(3, len(apart) - 1) : 10].mean(axis=1).astype(np.float32)
    return space


def _standard(space: Space, values: np.ndarray) -> np.ndarray:
    """Scale each column and compress its far values; what is missing becomes the centre."""
    return 2 * np.arcsinh(np.nan_to_num((values - space["centre"]) / space["spread"]) / 2)


def _whitened(space: Space, values: np.ndarray) -> np.ndarray:
    standard, axes = _standard(space, values), space["axes"].astype(np.float64)
    return standard - (standard @ axes.T * space["shrinkage"]) @ axes


def _distances(space: Space, points: np.ndarray) -> np.ndarray:
    examples = space["examples"] * space["step"]
    squares = (
        np.square(points).sum(axis=1)[:, None] + np.square(examples).sum(axis=1) - 2 * points @ examples.T
    )
    return np.sqrt(np.maximum(squares, 0))


def _outlier_scores(space: Space, values: np.ndarray) -> np.ndarray:
    """Return the log ratio of the distance to the nearest examples and their own distance to others."""
    distances = _distances(space, _whitened(space, values))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :_NEIGHBOURS]
    own, usual = np.take_along_axis(distances, nearest, axis=1), space["reach"][nearest]
    return np.log((own.mean(axis=1) + _LEAST_SPREAD) / (usual.mean(axis=1) + _LEAST_SPREAD))
