"""The order in which the audit's checks run: before training, after it, and for ``check``."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from morphotex.audit.duplicates import group_image_copies, group_row_copies, split_leak
from morphotex.audit.resemblance import codes, image_points, table_points, without_trend
from morphotex.audit.series import group_series
from morphotex.audit.shortcuts import shortcuts
from morphotex.audit.sources import few_groups, group_sources, is_grouped
from morphotex.audit.subgroups import subgroup_scores
from morphotex.audit.traits import group_traits
from morphotex.audit.visits import group_visits
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import join_groups
from morphotex.errors import count
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.summaries import readable_images
from morphotex.study.result import Result
from morphotex.study.task import build_task


def survey(extractor: Extractor, dataset: Dataset) -> Dataset:
    """Return the samples that can be read, with related ones grouped and conflicting labels left out."""
    kept = _grouped(extractor, dataset)
    return kept.noting(few_groups(dataset, kept), split_leak(kept), _ungrouped(extractor, kept))


def review(extractor: Extractor, result: Result) -> Result:
    """Add the findings that need a recipe or its predictions."""
    dataset, recipe = result.dataset, result.model.recipe
    result = result.adding(*shortcuts(extractor, dataset, recipe, result.fold_of))
    return result.adding(*subgroup_scores(build_task(recipe, extractor.catalog), result))


def examine(extractor: Extractor, dataset: Dataset, recipe: Recipe) -> list[Finding]:
    """Return what `review` would find of surveyed data without training."""
    labelled = dataset.subset(row for row, label in enumerate(dataset.labels) if label)
    return list(shortcuts(extractor, labelled, recipe))


def _grouped(extractor: Extractor, dataset: Dataset) -> Dataset:
    return _survey_rows(dataset) if dataset.table else _survey_images(extractor, dataset)


def _ungrouped(extractor: Extractor, dataset: Dataset) -> Finding | None:
    """Say what the search for patients would have joined, where it is off and no groups are stated."""
    if dataset.options.infer_groups or not len(dataset) or is_grouped(codes(dataset.groups)):
        return None
    options = dataset.options.model_copy(update={"infer_groups": True})
    searched = _grouped(extractor, replace(dataset, options=options))
    if not is_grouped(codes(searched.groups)):
        return None
    message = (
        f"The {len(dataset)} samples seem to come from {count(len(set(searched.groups)), 'patient')} or "
        "sources, which data.infer_groups=false lets cross the splits. If they do, the score is too good: "
        "remove that override, or name the patients with --group."
    )
    return Finding("ungrouped", message)


def _may_infer(dataset: Dataset) -> bool:
    return dataset.options.infer_groups and dataset.target.labelled and len(set(dataset.strata)) > 1


def _survey_images(extractor: Extractor, dataset: Dataset) -> Dataset:
    dataset, records = readable_images(extractor, dataset)
    if not len(dataset):
        return dataset
    # Names come first, because a group that is called after its patient is known again in other data.
    if _may_infer(dataset):
        points = image_points(records, codes(dataset.strata))
        dataset = _group_cases(_group_by_names(dataset, points), points)
    elif dataset.options.infer_groups and not dataset.target.labelled:  # Such as the tiles of one field.
        dataset = group_sources(dataset, image_points(records, codes(dataset.strata)))
    return group_image_copies(extractor, dataset, records)


def _group_cases(dataset: Dataset, points: np.ndarray) -> Dataset:
    """Look for patients among the cases as among images, with one image standing for each case."""
    if not dataset.samples[0].case:
        return dataset
    cases = codes([sample.case for sample in dataset.samples])
    firsts = dataset.subset(np.unique(cases, return_index=True)[1])
    if is_grouped(codes(firsts.groups)):
        return dataset
    firsts = _group_by_names(firsts, pd.DataFrame(points).groupby(cases).mean().to_numpy())
    joined = join_groups(dataset, dict(zip(firsts.ids, firsts.groups.tolist(), strict=True)))
    return replace(joined, findings=firsts.findings)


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
    for search in (group_traits, partial(group_series, points=points)):
        dataset = dataset if is_grouped(codes(dataset.groups)) else search(dataset)
    return dataset
