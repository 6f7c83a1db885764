"""Train or tune: read, audit, cross-validate, fit, log and register."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from morphotex.code import own_code_hash, package_hash
from morphotex.config.settings import Settings
from morphotex.data.dataset import Dataset
from morphotex.errors import InputError
from morphotex.model.features import FeatureStore
from morphotex.progress import Progress
from morphotex.study.audit import review
from morphotex.study.journal import UNKEPT, Journal, open_journal
from morphotex.study.loop import split_hash, study
from morphotex.study.result import Result
from morphotex.workflows import datasets
from morphotex.workflows.datasets import Data
from morphotex.workflows.pinning import pinned
from morphotex.workflows.workspace import Location, Workspace

if TYPE_CHECKING:
    from morphotex.tracking.runs import Run

_NOT_IN_A_NAME = re.compile(r"[/\\:@%?#\x00-\x1f]")
_LONGEST_NAME = 200

#: What one run starts from: its data, its settings and each sample's fold.
Prepared = tuple[FeatureStore, Settings, np.ndarray]


def train(
    data: Data = None,
    *overrides: str,
    name: str | None = None,
    workspace: Location | None = None,
    config: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> "Run | list[Run]":
    """Cross-validate a recipe, fit it on all the data, log a run and register a model version.

    Parameters
    ----------
    data
        Class folders, a table, or what `load_dataset` returned. By default the embedded sample.
    overrides
        Such as ``"descriptor=mltrp"``. A sweep (``"classifier=rvm,svm"``) returns a list of runs.
    name
        The model's name; by default the data's.
    config
        A file with a config that is already composed, such as DVC's ``params.yaml``.
    options
        The data options of the command line, such as ``group_pattern`` or ``positive``.
    """
    place = Workspace(workspace)
    sweep = datasets.settings_for(place, data, overrides, config=config)
    runs = run_sweep(place, sweep, data, options, name, progress)
    return runs if sweep[0].swept else runs[0]


def tune(
    data: Data = None,
    *overrides: str,
    name: str | None = None,
    workspace: Location | None = None,
    config: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> "Run":
    """Do as `train` does, with a search inside every outer fold and once more on all the data.

    Sweep syntax in ``overrides`` defines what is searched, and a plain value pins a parameter.
    """
    place = Workspace(workspace)
    sweep = datasets.settings_for(place, data, overrides, tune=True, config=config)
    return run_sweep(place, sweep, data, options, name, progress)[0]


def run_sweep(
    workspace: Workspace,
    sweep: Sequence[Settings],
    data: Data,
    options: Mapping[str, Any],
    name: str | None,
    progress: Progress | None,
) -> list["Run"]:
    """Make a run for each of the settings. Those that read the data in the same way share their folds."""
    if name is not None and (_NOT_IN_A_NAME.search(name) or not 0 < len(name.strip(". ")) <= _LONGEST_NAME):
        raise InputError(
            f"A model cannot be called {name!r}. Use 1 to {_LONGEST_NAME} characters, without / \\ : @ % ? #."
        )
    runs = []
    with ExitStack() as journals:
        for _, alike in groupby(sorted(sweep, key=_reading), _reading):
            first, *others = alike
            dataset = datasets.read_for_task(workspace, first, data, options)
            called = name or _NOT_IN_A_NAME.sub("_", dataset.name)[:_LONGEST_NAME]
            with datasets.feature_store(workspace, first, dataset, progress) as store:
                prepared = prepare(workspace, store, [first, *others])
                journal = journals.enter_context(
                    open_journal(workspace.journals, called, *_identity(prepared))
                )
                if steps := journal.count():
                    store.progress.note(f"Carrying on from an earlier attempt, which finished {steps} steps.")
                runs += [_run(workspace, each, called, journal.within(n)) for n, each in enumerate(prepared)]
    return runs


def _identity(prepared: Sequence[Prepared]) -> Iterator[object]:
    """Yield all that decides the results. Where the work runs does not."""
    yield package_hash()
    for store, settings, fold_of in prepared:
        classes = store.catalog.built_classes()
        yield {
            option: own_code_hash(classes[option])
            for option in store.catalog.own_options()
            if option in classes
        }
        yield settings.recipe, settings.evaluation, store.dataset.version, store.dataset.decoding
        yield split_hash(store.dataset, fold_of), [sample.digest for sample in store.dataset.samples]


def _run(workspace: Workspace, prepared: Prepared, name: str, journal: Journal) -> "Run":
    from morphotex.tracking.liveness import close_dead_runs, registered_version
    from morphotex.tracking.runs import Run

    close_dead_runs(workspace.store)
    if (run_id := journal.get("run")) and (version := registered_version(workspace.store, run_id)):
        return Run(workspace.store, run_id, version)
    kind = "tune" if prepared[1].recipe.search else "train"
    return logged_study(workspace, *prepared, name=name, kind=kind, journal=journal)


def _reading(settings: Settings) -> str:
    return repr((settings.data, settings.recipe.task.name, settings.compute))


def prepare(workspace: Workspace, store: FeatureStore, sweep: Sequence[Settings]) -> list[Prepared]:
    """Do everything that can refuse the input, before any run is opened."""
    sweep = [datasets.suited(settings, store.dataset) for settings in sweep]
    listed, store = datasets.audited(store, sweep[0].recipe)
    datasets.split(store, sweep[0])  # Data that cannot be split is refused before its features are computed.
    stores, recipes = zip(*(pinned(workspace, store, settings.recipe) for settings in sweep), strict=True)
    dataset: Dataset = datasets.usable(stores, recipes, listed)
    prepared = []
    for own, recipe, settings in zip(stores, recipes, sweep, strict=True):
        own, fold_of = datasets.split(own.on(dataset), settings)
        prepared.append((own, settings.but(recipe=recipe), fold_of))
    return prepared


def cross_validate(
    store: FeatureStore, settings: Settings, fold_of: np.ndarray, journal: Journal = UNKEPT
) -> Result:
    """Return the result of one prepared run, without logging it."""
    return study(
        store, settings.recipe, store.catalog.build("evaluation", settings.evaluation), fold_of, journal
    )


def logged_study(
    workspace: Workspace,
    store: FeatureStore,
    settings: Settings,
    fold_of: np.ndarray,
    *,
    name: str,
    kind: str,
    of: int | None = None,
    journal: Journal = UNKEPT,
) -> "Run":
    """Make one run of a prepared study. It registers a model, unless it is ``of`` an existing version."""
    from morphotex.tracking.liveness import open_run
    from morphotex.workflows.recording import record_run

    with open_run(workspace.store, name, kind, settings.title) as run_id:
        journal.put("run", run_id)
        result = review(store, cross_validate(store, settings, fold_of, journal))
        return record_run(workspace, run_id, result, settings, store, kind=kind, name=name, of=of)
