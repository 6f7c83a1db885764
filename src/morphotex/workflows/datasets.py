"""From data options and settings to a data set that is read, audited and split."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.config.settings import Settings, resolve
from morphotex.data.dataset import Dataset
from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions
from morphotex.errors import ConfigError
from morphotex.model.features import FeatureStore, UnusableImagesError
from morphotex.model.recipe import Recipe
from morphotex.parameters import checked
from morphotex.progress import Progress
from morphotex.study.audit import audit
from morphotex.study.exclusion import leave_out, require_few_lost
from morphotex.study.loop import build_task
from morphotex.workflows.workspace import Location, Workspace

Data = Location | Dataset | None
_TABLE_GROUPS = ("clean", "select", "classifier")


def load_dataset(
    path: Location | None = None, *overrides: str, workspace: Location | None = None, **options: Any
) -> Dataset:
    """List a folder of images, or read a table; with no path, the embedded sample.

    ``options`` are the data options of the command line, such as ``group_pattern``. An override such as
    ``"data=mias"`` chooses a known layout.
    """
    place = Workspace(workspace)
    settings = settings_for(place, path, overrides)[0]
    return read(place, settings, path, options, labelled=False)


def settings_for(
    workspace: Workspace,
    data: Data,
    overrides: Sequence[str],
    *,
    tune: bool = False,
    config: Location | None = None,
) -> list[Settings]:
    """Resolve the overrides of a job on ``data``."""
    config_file = Path(config) if config else None
    return resolve(
        overrides, workspace.catalog, tune=tune, config_file=config_file, own_data=data is not None
    )


def read(
    workspace: Workspace, settings: Settings, data: Data, options: Mapping[str, Any], *, labelled: bool
) -> Dataset:
    """Read the data that the ``data`` group describes, with the user's path and options laid over it."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(data, Dataset):
        if misplaced := set(given) - {"positive"}:
            raise ConfigError(
                f"The data set is already read. Give '{min(misplaced)}' to load_dataset instead."
            )
        return replace(data, options={**data.options, **given})
    if data is not None:
        given |= {"path": data, "sample": None}
    chosen = DataOptions(**checked(DataOptions, settings.data.params | given, called="data"))
    workers = settings.compute.params.get("workers")
    dataset = read_dataset(chosen, samples_dir=workspace.samples, workers=workers, labelled=labelled)
    return replace(dataset, options=_portable(workspace, chosen, dataset.root))


def read_for_task(
    workspace: Workspace, settings: Settings, data: Data, options: Mapping[str, Any]
) -> Dataset:
    """Read the data, requiring labels if the settings' task does."""
    labelled = build_task(settings.recipe, workspace.catalog).labelled
    return read(workspace, settings, data, options, labelled=labelled)


def _portable(workspace: Workspace, options: DataOptions, root: Path) -> dict[str, Any]:
    """Spell paths relative to the data or the workspace, so that a clone or a moved folder finds them."""
    portable = options.model_dump(exclude_defaults=True)
    for name, value in portable.items():
        if isinstance(value, Path) and value.expanduser().exists():
            path = value.expanduser().resolve()
            bases = [workspace.root] if name == "path" else [root, workspace.root]
            portable[name] = next(
                (path.relative_to(b) for b in bases if path.is_relative_to(b)), path
            ).as_posix()
    return portable


def suited(settings: Settings, dataset: Dataset) -> Settings:
    """Fit the recipe to its data: a table has no image stages, and the task learns the positive class."""
    recipe = settings.recipe
    if positive := dataset.options.get("positive"):
        recipe = recipe.but(task=recipe.task.given(positive=positive))
    own_masks = any(sample.mask for sample in dataset.samples)
    if own_masks and recipe.task.params.get("prefer_masks") and "segment" not in settings.stated:
        recipe = recipe.with_chain("segment", ())
    if dataset.table:
        if idle := [
            group for group in settings.stated if group in recipe.stages and group not in _TABLE_GROUPS
        ]:
            raise ConfigError(
                f"'{dataset.root}' is a table, so there are no images for '{idle[0]}'. Remove that override."
            )
        recipe = recipe.only(_TABLE_GROUPS)
    return settings.but(recipe=recipe)


@contextmanager
def feature_store(
    workspace: Workspace, settings: Settings, dataset: Dataset, progress: Progress | None
) -> Iterator[FeatureStore]:
    """Start the settings' compute, and give a store that works on it."""
    with workspace.catalog.build("compute", settings.compute).running() as compute:
        yield FeatureStore(dataset, workspace.catalog, workspace.cache, compute, progress or Progress())


def audited(store: FeatureStore, recipe: Recipe) -> tuple[Dataset, FeatureStore]:
    """Return the samples as the recipe's task sees them, and a store of those that pass the audit."""
    arranged = build_task(recipe, store.catalog).arrange(store.dataset)
    store = store.on(audit(store.on(arranged), recipe))
    require_few_lost(arranged, store.dataset)
    return arranged, store


def usable(stores: Sequence[FeatureStore], recipes: Sequence[Recipe], listed: Dataset) -> Dataset:
    """Leave out what any of the recipes cannot use, so that all are scored on the same samples."""
    causes: dict[int, str] = {}
    for store, recipe in zip(stores, recipes, strict=True):
        try:
            build_task(recipe, store.catalog).warm(store, recipe)
        except UnusableImagesError as error:
            causes |= error.causes
    dataset = stores[0].dataset
    if causes:
        dataset = leave_out(dataset, causes, "unusable")
        require_few_lost(listed, dataset)
    return dataset


def split(store: FeatureStore, settings: Settings) -> tuple[FeatureStore, np.ndarray]:
    """Return the store, with the split's findings, and each sample's fold."""
    evaluation = store.catalog.build("evaluation", settings.evaluation)
    dataset, fold_of = evaluation.split(
        build_task(settings.recipe, store.catalog), store.dataset, settings.recipe.seed
    )
    return store.on(dataset), fold_of
