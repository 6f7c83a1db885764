"""Test a saved model on labelled data that it has never seen."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from morphotex.config.settings import Settings
from morphotex.data.dataset import Dataset, Finding
from morphotex.data.tables.cells import value_key
from morphotex.errors import ConfigError, InputError, abridge
from morphotex.model.features import FeatureStore
from morphotex.model.model import Model
from morphotex.model.recipe import MODEL_GROUPS
from morphotex.progress import Progress
from morphotex.study.audit import review
from morphotex.study.loop import tested
from morphotex.study.result import Result
from morphotex.tracking.liveness import open_run
from morphotex.tracking.runs import Run
from morphotex.workflows import datasets
from morphotex.workflows.datasets import Data
from morphotex.workflows.loading import Saved, load_saved
from morphotex.workflows.recording import record_run
from morphotex.workflows.workspace import Location, Workspace


def evaluate(
    model: Location,
    data: Data,
    *overrides: str,
    workspace: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Score a saved model on other labelled data, as a run. Samples that it was trained on are left out."""
    place = Workspace(workspace)
    saved = load_saved(place, model)
    settings = settings_for_test(place, saved.model, data, overrides)
    with held_out_data(place, saved, settings, data, options, progress) as store:
        if seen := saved.seen(store):
            store = store.on(_unseen(store.dataset, seen))
        (result,) = score_models([saved.model], store)
        with open_run(place.store, saved.name, "evaluate", f"{saved} on {store.dataset.name}") as run_id:
            store = _store_for(saved.model, store.on(result.dataset))
            result = review(store, result)
            return record_run(
                place, run_id, result, settings, store, kind="evaluate", name=saved.name, of=saved.number
            )


def settings_for_test(workspace: Workspace, model: Model, data: Data, overrides: Sequence[str]) -> Settings:
    """Return the model's recipe with the user's choices of how to read the data and where to compute."""
    settings = datasets.settings_for(workspace, data, overrides)[0]
    if fixed := [
        group for group in settings.stated if group in (*MODEL_GROUPS, "task", "search", "evaluation")
    ]:
        raise ConfigError(
            f"A saved model's '{fixed[0]}' cannot be changed. Remove that override, or train again."
        )
    return settings.but(recipe=model.recipe)


@contextmanager
def held_out_data(
    workspace: Workspace,
    saved: Saved,
    settings: Settings,
    data: Data,
    options: Mapping[str, Any],
    progress: Progress | None,
) -> Iterator[FeatureStore]:
    """Give the test data, read and audited for the model's task."""
    model, dataset = saved.model, _read_as_in_training(workspace, saved, settings, data, options)
    if bool(dataset.table) != bool(model.columns):
        wanted = "a table" if model.columns else "a folder of images"
        raise InputError(f"The model was trained on {wanted}, and '{dataset.root}' is not one.")
    dataset = _with_classes_of(model, dataset)
    with datasets.feature_store(workspace, settings, dataset, progress) as store:
        # The test data need not hold the positive class.
        recipe = (
            model.recipe.but(task=model.recipe.task.but(params={})) if model.head.classes() else model.recipe
        )
        yield _with_columns_of(model, datasets.audited(store, recipe)[1])


def score_models(models: Sequence[Model], store: FeatureStore) -> list[Result]:
    """Score each model on the samples that all of them can use."""
    stores = [_store_for(model, store) for model in models]
    kept = datasets.usable(stores, [model.recipe for model in models], store.dataset)
    return [tested(_store_for(model, store.on(kept)), model) for model in models]


def refuse_overlap(saved: Saved, store: FeatureStore) -> None:
    """Stop if the model was trained on any of the samples, or on their groups."""
    if seen := saved.seen(store):
        raise InputError(
            f"{saved} was trained on {len(seen)} of the test samples or their groups: "
            f"{abridge(store.dataset.ids[row] for row in seen)}. Remove them from the test data."
        )


def _read_as_in_training(
    workspace: Workspace, saved: Saved, settings: Settings, data: Data, options: Mapping[str, Any]
) -> Dataset:
    """Use training's label and group columns where the data has them, so that shared patients show."""
    inherited = {} if isinstance(data, Dataset) else saved.columns()
    inherited = {name: column for name, column in inherited.items() if options.get(name) is None}
    for kept in (inherited, *([{name: inherited[name]} for name in inherited] if len(inherited) > 1 else ())):
        with suppress(InputError):
            dataset = datasets.read_for_task(workspace, settings, data, {**options, **kept})
            break
    else:
        kept, dataset = {}, datasets.read_for_task(workspace, settings, data, options)
    if "group" in inherited and "group" not in kept:
        message = (
            f"Training was grouped by '{inherited['group']}', which this data lacks, so patients that are in "
            "both cannot be noticed. If another column names them, give it with --group."
        )
        return dataset.noting(Finding("groups_unknown", message))
    return dataset


def _unseen(dataset: Dataset, seen: Mapping[int, str]) -> Dataset:
    names = tuple(dataset.samples[row].id for row in sorted(seen))
    if len(seen) == len(dataset):
        raise InputError(
            f"The model was trained on all of '{dataset.root}', or on its groups, so a score there would "
            "mean nothing. Give other data; the honest score on this data is in the model's own run."
        )
    message = f"Left out {len(names)} samples that the model has seen. '{names[0]}': {seen[min(seen)]}"
    return dataset.subset(row for row in range(len(dataset)) if row not in seen).noting(
        Finding("trained_on", message, names)
    )


def _with_classes_of(model: Model, dataset: Dataset) -> Dataset:
    """Spell the classes as the model does."""
    known = {value_key(name): name for name in model.head.classes()}
    if not known:
        return dataset
    if unknown := [name for name in dataset.classes if value_key(name) not in known]:
        raise InputError(
            f"'{dataset.root}' has the class '{unknown[0]}', which the model does not know. "
            f"Rename or remove it; the model's classes are {abridge(known.values(), 20)}."
        )
    samples = (replace(s, label=known.get(value_key(s.label), s.label)) for s in dataset.samples)
    return replace(dataset, samples=tuple(samples))


def _with_columns_of(model: Model, store: FeatureStore) -> FeatureStore:
    table = store.dataset.table
    if table is None or table.columns is model.columns:
        return store
    from morphotex.data.tables import with_columns

    return store.on(with_columns(store.dataset, model.columns))


def _store_for(model: Model, store: FeatureStore) -> FeatureStore:
    """Show the data to a model as its training data was shown to it."""
    dataset = _with_columns_of(model, store).dataset
    first = dataset.samples[0]
    if absent := [need for need in model.needs if getattr(first, need) is None]:
        raise InputError(
            f"The model was trained with {absent[0]}s. Give the test data's with --{absent[0]}s."
        )
    if model.head.classes() and "mask" not in model.needs:
        dataset = replace(
            dataset, samples=tuple(replace(s, mask=None, mask_digest="") for s in dataset.samples)
        )
    scaling = model.decoding.scaling
    return replace(
        store,
        dataset=replace(dataset, decoding=replace(dataset.decoding, scaling=scaling)),
        finder=model.finder,
    )
