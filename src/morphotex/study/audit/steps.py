"""The order in which the audit's checks run, before training, after it, and for ``check``."""

from dataclasses import replace

from morphotex.data.dataset import Dataset, Finding
from morphotex.data.images import choose_scaling
from morphotex.model.features import FeatureStore, UnusableImagesError
from morphotex.model.glances import Glances, glance_while_describing
from morphotex.model.novelty import Novelty
from morphotex.model.recipe import Recipe
from morphotex.study.audit import sources
from morphotex.study.audit.duplicates import require_every_class_left, settle_images, settle_rows, split_leak
from morphotex.study.audit.outcomes import doubtful_labels, subgroup_scores
from morphotex.study.audit.shortcuts import shortcuts
from morphotex.study.exclusion import leave_out
from morphotex.study.loop import build_task
from morphotex.study.result import Result


def survey(store: FeatureStore) -> Dataset:
    """Return the data set with its scaling set, its copies grouped, and what cannot be used left out."""
    dataset = settle_rows(store.dataset) if store.dataset.table else _survey_images(store)
    return dataset.noting(*filter(None, [split_leak(dataset)]))


def audit(store: FeatureStore, recipe: Recipe) -> Dataset:
    """Do as `survey` does, for training: a class that is wholly a copy of others is refused."""
    if not store.dataset.table and build_task(recipe, store.catalog).labelled:
        glance_while_describing(store, recipe)
    dataset = survey(store)
    require_every_class_left(store.dataset, dataset)
    return dataset


def review(store: FeatureStore, result: Result) -> Result:
    """Add what needs a recipe or its predictions, and teach a new model what unfamiliar input is."""
    recipe, task = result.model.recipe, build_task(result.recipe, store.catalog)
    trained = bool(result.fold_of.any())
    if trained:
        result = replace(
            result,
            model=replace(
                result.model, novelty=Novelty.learn(store, recipe.seed, result.model.needed_columns)
            ),
        )
    if task.labelled:
        result = result.adding(*shortcuts(store, recipe))
        if trained and not store.dataset.table and (suspect := sources.find_suspect(store, recipe.seed)):
            comparable = len(result.folds) > 1 and not result.recipe.search
            folds, known = (len(result.folds), result.score.value) if comparable else (sources.FOLDS, None)
            result = result.adding(sources.forgotten_group(store, recipe, suspect, folds, known))
        result = result.adding(*doubtful_labels(result))
    return result.adding(*subgroup_scores(task, result))


def examine(store: FeatureStore, recipe: Recipe) -> list[Finding]:
    """Return what `review` would find of surveyed data, training only if a forgotten group is suspected."""
    store = store.on(store.dataset.subset(row for row, label in enumerate(store.dataset.labels) if label))
    if len(store.dataset.classes) < 2 or not build_task(recipe, store.catalog).labelled:
        return []
    findings = list(shortcuts(store, recipe))
    if not store.dataset.table and (suspect := sources.find_suspect(store, recipe.seed)):
        store = store.on(store.dataset.subset(sources.neighbouring_rows(store.dataset, recipe.seed)))
        try:
            store.described(recipe)
        except UnusableImagesError as error:
            store = store.on(leave_out(store.dataset, error.causes))
        if len(store.dataset.classes) > 1:
            findings += filter(None, [sources.forgotten_group(store, recipe, suspect, sources.FOLDS)])
    return findings


def _survey_images(store: FeatureStore) -> Dataset:
    glances = Glances.of_files(store)
    dataset = leave_out(store.dataset, glances.causes)
    if scaling := choose_scaling(glances.ranges()):
        dataset = replace(dataset, decoding=replace(dataset.decoding, scaling=scaling))
        glances = Glances.of_files(store.on(dataset))
        dataset = leave_out(dataset, glances.causes)
    return settle_images(store.on(dataset), glances.readable()) if len(dataset) else dataset
