"""The order in which the audit's checks run: before training, after it, and for ``check``."""

import numpy as np

from morphotex.audit.duplicates import group_image_copies, group_row_copies, split_leak
from morphotex.audit.resemblance import codes, image_points, table_points, without_trend
from morphotex.audit.series import group_series
from morphotex.audit.shortcuts import shortcuts
from morphotex.audit.sources import few_groups, group_sources, is_grouped
from morphotex.audit.subgroups import subgroup_scores
from morphotex.audit.visits import group_visits
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.summaries import readable_images
from morphotex.study.result import Result
from morphotex.study.task import build_task


def survey(extractor: Extractor, dataset: Dataset) -> Dataset:
    """Return the samples that can be read, with related ones grouped and conflicting labels left out."""
    kept = _survey_rows(dataset) if dataset.table else _survey_images(extractor, dataset)
    return kept.noting(few_groups(dataset, kept), split_leak(kept))


def review(extractor: Extractor, result: Result) -> Result:
    """Add the findings that need a recipe or its predictions."""
    dataset, recipe = result.dataset, result.model.recipe
    result = result.adding(*shortcuts(extractor, dataset, recipe, result.fold_of))
    return result.adding(*subgroup_scores(build_task(recipe, extractor.catalog), result))


def examine(extractor: Extractor, dataset: Dataset, recipe: Recipe) -> list[Finding]:
    """Return what `review` would find of surveyed data without training."""
    labelled = dataset.subset(row for row, label in enumerate(dataset.labels) if label)
    return list(shortcuts(extractor, labelled, recipe))


def _may_infer(dataset: Dataset) -> bool:
    return dataset.options.infer_groups and dataset.target.labelled and len(set(dataset.strata)) > 1


def _survey_images(extractor: Extractor, dataset: Dataset) -> Dataset:
    dataset, records = readable_images(extractor, dataset)
    if not len(dataset):
        return dataset
    # Names come first, because a group that is called after its patient is known again in other data.
    if _may_infer(dataset):
        dataset = _group_by_names(dataset, image_points(records, codes(dataset.strata)))
    return group_image_copies(extractor, dataset, records)


def _survey_rows(dataset: Dataset) -> Dataset:
    assert dataset.table
    if _may_infer(dataset):
        dataset = _group_by_names(dataset, *table_points(dataset.table))
    is_named = is_grouped(codes(dataset.groups))
    dataset = group_row_copies(dataset)
    return group_visits(dataset) if _may_infer(dataset) and not is_named else dataset


def _group_by_names(dataset: Dataset, points: np.ndarray, owners: np.ndarray | None = None) -> Dataset:
    points = without_trend(points, dataset.target)
    dataset = group_sources(dataset, points, owners)
    return dataset if is_grouped(codes(dataset.groups)) else group_series(dataset, points)
