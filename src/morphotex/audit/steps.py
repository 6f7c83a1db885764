"""The order in which the audit's checks run: before training, after it, and for ``check``."""

from morphotex.audit import sources
from morphotex.audit.duplicates import group_image_copies, group_row_copies, split_leak
from morphotex.audit.shortcuts import shortcuts
from morphotex.audit.subgroups import subgroup_scores
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.omissions import leave_out_failed
from morphotex.extraction.extractor import Extractor, UnusableImagesError
from morphotex.extraction.summaries import readable_images
from morphotex.study.result import Result
from morphotex.study.task import build_task


def survey(extractor: Extractor, dataset: Dataset) -> Dataset:
    """Return the samples that can be read, with copies grouped and conflicting labels left out."""
    if dataset.table:
        dataset = group_row_copies(dataset)
    else:
        dataset, records = readable_images(extractor, dataset)
        dataset = group_image_copies(extractor, dataset, records) if len(dataset) else dataset
    return dataset.noting(split_leak(dataset))


def review(extractor: Extractor, result: Result) -> Result:
    """Add the findings that need a recipe or its predictions."""
    dataset, recipe = result.dataset, result.model.recipe
    result = result.adding(*shortcuts(extractor, dataset, recipe))
    if result.is_study and (suspect := sources.find_suspect(extractor, dataset, recipe)):
        comparable = len(result.folds) > 1 and not result.recipe.search
        folds, known = (len(result.folds), result.score.value) if comparable else (sources.FOLDS, None)
        result = result.adding(sources.forgotten_group(extractor, dataset, recipe, suspect, folds, known))
    return result.adding(*subgroup_scores(build_task(recipe, extractor.catalog), result))


def examine(extractor: Extractor, dataset: Dataset, recipe: Recipe) -> list[Finding | None]:
    """Return what `review` would find of surveyed data, training only if a forgotten group is suspected."""
    dataset = dataset.subset(row for row, label in enumerate(dataset.labels) if label)
    findings: list[Finding | None] = list(shortcuts(extractor, dataset, recipe))
    if suspect := sources.find_suspect(extractor, dataset, recipe):
        dataset = dataset.subset(sources.neighbouring_rows(dataset, recipe.seed))
        try:
            extractor.extract(dataset, recipe)
        except UnusableImagesError as error:
            dataset = leave_out_failed(dataset, error.causes)
        if len(dataset.classes) > 1:
            findings.append(sources.forgotten_group(extractor, dataset, recipe, suspect, sources.FOLDS))
    return findings
