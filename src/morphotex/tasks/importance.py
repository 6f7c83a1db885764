"""Permutation importance of blocks and named features, on held-out samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from morphotex.columns import Columns, block_indices
from morphotex.learners.balance import even_sample, row_weights
from morphotex.model.predictors.features import FeaturePredictor
from morphotex.study.result import Exhibit, Plot, Result
from morphotex.study.task import Part

Detail = Literal["none", "blocks", "features"]
#: By ("block" or "feature", name): what each held-out row lost of the predictor's `merits`.
Losses = dict[tuple[str, str], pd.Series]

#: Held-out rows scored in a fold for each thing shuffled. Few rows are shuffled again until they reach it.
_ROWS = {"blocks": 60, "features": 200}
_MOST_UNASKED_FEATURES = 64
_MOST_FEATURES = 512


def permutation_losses(predictor: FeaturePredictor, test: Part, detail: Detail) -> Losses:
    """Measure one fold's model on its held-out samples."""
    if detail == "none":
        return {}
    pipeline, seed = predictor.pipeline_, predictor.recipe.seed
    chosen = even_sample(test.target.codes(), _ROWS[detail], seed)
    inputs, columns = test.inputs[chosen], pipeline.columns(test.inputs)
    if pipeline.pool_:  # A block's mean and extremes would cover for each other.
        columns = [replace(c, block=c.block.partition(".")[2] or c.block) for c in columns]
    parts = _parts(columns, pipeline.support_, inputs.covariates.columns if inputs.covariates else (), detail)
    if len(chosen) < 2 or not parts:
        return {}
    X, truth = pipeline.matrix(inputs), test.target[chosen]
    if (covariates := inputs.covariate_values()) is not None:
        X = np.hstack([X, covariates])

    def merit(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        features, beside = np.split(values, [len(columns)], axis=1)
        scores = predictor.scores_of(pipeline.encoded(features), beside)
        return predictor.merits(scores, truth[rows]).reshape(-1, len(X)).mean(axis=0)

    rows, donors = _permutations(len(X), max(_ROWS[detail] // len(X), 1), seed)
    intact, losses = merit(X, np.arange(len(X))), {}
    for part, members in parts.items():
        shuffled = X[rows]
        shuffled[:, members] = X[np.ix_(donors, members)]
        losses[part] = pd.Series(intact - merit(shuffled, rows), test.inputs.rows[chosen])
    return losses


def _permutations(count: int, repeats: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return every row ``repeats`` times, and for each the other row whose values it takes."""
    random, donors = np.random.default_rng(seed), np.empty((repeats, count), np.intp)
    for turn in donors:
        order = random.permutation(count)
        turn[order] = np.roll(order, 1)
    return np.tile(np.arange(count), repeats), donors.ravel()


def _parts(
    columns: Columns, selected: np.ndarray | None, covariates: Columns, detail: Detail
) -> dict[tuple[str, str], np.ndarray]:
    """Return the columns of each thing to shuffle. One bin or component alone says nothing to a reader."""
    used = np.arange(len(columns)) if selected is None else selected
    kept = {index: columns[index] for index in used.tolist()}
    blocks = block_indices(list(kept.values()))
    parts = {("block", name): used[members] for name, members in blocks.items() if len(blocks) > 1}
    named = {column.name: index for index, column in kept.items() if column.kind in ("numeric", "nominal")}
    most = _MOST_FEATURES if detail == "features" else 0 if parts else _MOST_UNASKED_FEATURES
    if len(named) <= most:
        parts |= {("feature", name): np.array([index]) for name, index in named.items()}
    beside = np.arange(len(covariates)) + len(columns)
    parts |= {
        ("feature", each.name): beside[[n]] for n, each in enumerate(covariates[:_MOST_UNASKED_FEATURES])
    }
    return parts | ({("block", covariates[0].block): beside} if covariates else {})


def importance_exhibits(result: Result, by_fold: Sequence[Losses], loss: str) -> list[Exhibit]:
    """Pool the folds. In a fold whose model did not use something, shuffling it lost nothing."""
    measured = [pd.DataFrame(losses) for losses in by_fold if losses]
    if not measured:
        return []
    losses = pd.concat(measured).fillna(0)
    table = _estimates(losses, result.dataset.strata[losses.index], result.dataset.groups[losses.index])
    caption = (
        f"How much {loss} when this is swapped between held-out samples, with its 95% interval; every class, "
        "or range of numbers, counts the same. Things that carry the same information cover for each other, "
        "so a small loss does not mean useless."
    )
    return [
        Exhibit(
            f"{kind}_importance",
            f"Which {kind}s matter",
            rows.droplevel(0).sort_values("loss", ascending=False).rename_axis(kind).reset_index(),
            caption,
            Plot(kind, "loss", "low", "high", kind="bars"),
        )
        for kind, rows in table.groupby(level=0)
    ]


def _estimates(losses: pd.DataFrame, labels: np.ndarray, groups: np.ndarray) -> pd.DataFrame:
    """Return each column's class-balanced mean, with a t interval in which a group is one observation."""
    shares = row_weights(np.unique(labels, return_inverse=True)[1]) / len(labels)
    mean = losses.mul(shares, axis=0).sum()
    by_group = (losses - mean).mul(shares, axis=0).groupby(groups).sum()
    margin = stdtrit(len(by_group) - 1, 0.975) * np.sqrt(len(by_group)) * by_group.std()
    return pd.DataFrame({"loss": mean, "low": mean - margin, "high": mean + margin, "n": len(labels)})
