"""From a data set as it was read to one that is audited, usable and split."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from morphotex.audit.categories import without_rare_categories
from morphotex.audit.duplicates import require_every_class_left
from morphotex.audit.steps import survey
from morphotex.config.catalog import Catalog
from morphotex.config.recipe import IMAGE_GROUPS, Recipe
from morphotex.config.settings import Settings
from morphotex.data.cases import as_cases
from morphotex.data.dataset import Dataset
from morphotex.data.omissions import leave_out_failed, require_few_failed
from morphotex.data.tables.readers import with_calls_renamed
from morphotex.data.tables.sites import with_group_sites
from morphotex.errors import ConfigError, InputError
from morphotex.extraction.extractor import Extractor, UnusableImagesError
from morphotex.extraction.summaries import prefetch
from morphotex.model.model import Model
from morphotex.progress import Progress
from morphotex.study.task import build_task
from morphotex.study.trainer import Trainer
from morphotex.workflows.workspace import Workspace


def suited(settings: Settings, dataset: Dataset, catalog: Catalog) -> Settings:
    """Fit the recipe to its data: a table has no image stages, and the task learns the positive class."""
    recipe = settings.recipe
    if positive := dataset.options.positive:
        recipe = recipe.replace(task=recipe.task.given(positive=positive))
    if dataset.has_masks and recipe.task.params.get("prefer_masks") and "segment" not in settings.stated:
        recipe = recipe.with_chain("segment", ())
    if "pool" not in recipe.stages and (dataset.has_cases or dataset.covariates):
        raise ConfigError(
            f"task={recipe.task.name} answers for each image alone. Leave out --case and --columns."
        )
    if not dataset.has_cases:
        if "pool" in settings.stated:
            raise ConfigError(
                "'pool' joins the images of a case. Name the cases with --case or --case-pattern."
            )
        recipe = recipe.only(set(recipe.stages) - {"pool"})
    if dataset.table:
        if idle := [group for group in settings.stated if group in IMAGE_GROUPS]:
            raise ConfigError(
                f"'{dataset.root}' is a table, so there are no images for '{idle[0]}'. Remove that override."
            )
        recipe = recipe.only(set(recipe.stages) - set(IMAGE_GROUPS))
    return settings.replace(
        recipe=build_task(recipe, catalog).suit(recipe, dataset, settings.stated, catalog)
    )


@contextmanager
def running(workspace: Workspace, settings: Settings, progress: Progress | None) -> Iterator[Extractor]:
    """Start the settings' executor, and give an extractor that works on it."""
    executor = workspace.catalog.build("compute", settings.compute)
    with executor.running():
        yield Extractor(workspace.catalog, workspace.cache, executor, progress or Progress())


def audited(
    extractor: Extractor, dataset: Dataset, recipe: Recipe, model: Model | None = None
) -> tuple[Dataset, Dataset]:
    """Return the images as the task sees them, to train or test ``model``, and the audited samples."""
    listed = (task := build_task(recipe, extractor.catalog)).arrange(dataset.images, model)
    if listed.readers:
        listed = with_calls_renamed(listed, task.spell_calls(listed, model))
    if model is None:
        prefetch(extractor, listed, recipe)
    require_enough_left(listed, kept := survey(extractor, listed))
    # Test data is searched for the model's patients by the pattern that training found.
    kept = without_rare_categories(kept) if model is None else replace(kept, options=listed.options)
    cases = as_cases(with_group_sites(kept))
    # Where the groups are sites, the many images of one case have passed for many patients.
    return listed, without_rare_categories(cases) if model is None and cases.has_cases else cases


def require_enough_left(listed: Dataset, kept: Dataset) -> None:
    require_every_class_left(listed, kept)
    require_few_failed(listed, kept)


def usable(
    extractor: Extractor, uses: Sequence[tuple[Dataset, Recipe]], dataset: Dataset, listed: Dataset
) -> Dataset:
    """Leave out what any recipe cannot use, given its own form of ``dataset``, so that all score the same."""
    causes: dict[int, str] = {}
    for own, recipe in uses:
        try:
            Trainer.of(extractor, own, recipe).predictor(recipe).prepare(extractor, own)
        except UnusableImagesError as error:
            causes |= error.causes
    if causes:
        require_few_failed(listed.images, kept := leave_out_failed(dataset.images, causes, "unusable"))
        return as_cases(kept)
    return dataset


def split(dataset: Dataset, settings: Settings, catalog: Catalog) -> tuple[Dataset, np.ndarray]:
    """Return the data, with the split's findings, and each sample's fold."""
    try:
        return catalog.build("evaluation", settings.evaluation).split(dataset, settings.recipe.seed)
    except InputError as error:
        kinds = {finding.kind for finding in dataset.findings}
        if not {"few_groups", "related"} <= kinds:
            raise
        causes = (finding.message for finding in dataset.findings if finding.kind == "related")
        raise InputError(" ".join([str(error), *causes])) from error
