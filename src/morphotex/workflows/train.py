"""Train or tune: read, audit, cross-validate, fit, log and register."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from morphotex.audit.steps import review
from morphotex.config.settings import Settings
from morphotex.data.dataset import Dataset
from morphotex.errors import InputError
from morphotex.extraction.extractor import Extractor
from morphotex.hashing import libraries_hash, own_code_hash, package_hash
from morphotex.model.novelty import Novelty
from morphotex.progress import Progress
from morphotex.study.journal import UNKEPT, Journal, open_journal
from morphotex.study.loop import split_hash, study
from morphotex.study.record import RunKind
from morphotex.study.result import Result
from morphotex.study.trainer import Trainer
from morphotex.workflows._advice import try_best
from morphotex.workflows._pinning import pinned
from morphotex.workflows._prepare import audited, running, split, suited, usable
from morphotex.workflows.reading import Data, read, settings_for
from morphotex.workflows.workspace import Location, Workspace

if TYPE_CHECKING:
    from morphotex.tracking.runs import Run

_NOT_IN_A_NAME = re.compile(r"[/\\:@%?#\x00-\x1f]")
_LONGEST_NAME = 200


class Prepared(NamedTuple):
    """What one run starts from."""

    dataset: Dataset
    settings: Settings
    fold_of: np.ndarray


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
    sweep = settings_for(place, data, overrides, config=config, options=options)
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
    sweep = settings_for(place, data, overrides, tune=True, config=config, options=options)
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
    workspace.tracker.require_writable()
    runs = []
    with ExitStack() as journals:
        for _, alike in groupby(sorted(sweep, key=_reading), _reading):
            first, *others = alike
            dataset = read(workspace, first, data, options)
            called = name or _NOT_IN_A_NAME.sub("_", dataset.name)[:_LONGEST_NAME]
            with running(workspace, first, progress) as extractor:
                prepared = prepare(workspace, extractor, dataset, [first, *others])
                journal = journals.enter_context(
                    open_journal(workspace.journals, called, *_identity(workspace, prepared))
                )
                if steps := journal.count():
                    extractor.progress.note(
                        f"Carrying on from an earlier attempt, which finished {steps} steps."
                    )
                for number, each in enumerate(prepared):
                    runs.append(_run(workspace, extractor, each, called, journal.within(number)))
    return runs


def _reading(settings: Settings) -> str:
    return repr((settings.data, settings.recipe.task.name, settings.compute))


def _identity(workspace: Workspace, prepared: Sequence[Prepared]) -> Iterator[object]:
    """Yield all that decides the results. Where the work runs does not."""
    classes = workspace.catalog.built_classes()
    yield (
        package_hash(),
        libraries_hash(),
        [own_code_hash(classes[own]) for own in workspace.catalog.own_options() if own in classes],
    )
    for dataset, settings, fold_of in prepared:
        yield settings.recipe, settings.evaluation, dataset.version, dataset.decoding
        yield split_hash(dataset, fold_of), dataset.images_key


def _run(
    workspace: Workspace, extractor: Extractor, prepared: Prepared, name: str, journal: Journal
) -> "Run":
    from morphotex.tracking.liveness import close_dead_runs, registered_version
    from morphotex.tracking.runs import Run

    close_dead_runs(workspace.tracker)
    if (run_id := journal.get("run")) and (version := registered_version(workspace.tracker, run_id)):
        return Run(workspace.tracker, run_id, version)
    kind: RunKind = "tune" if prepared.settings.recipe.search else "train"
    return logged_study(workspace, extractor, prepared, name=name, kind=kind, journal=journal)


def prepare(
    workspace: Workspace, extractor: Extractor, dataset: Dataset, sweep: Sequence[Settings]
) -> list[Prepared]:
    """Do everything that can refuse the input, before any run is opened."""
    sweep = [suited(settings, dataset, workspace.catalog) for settings in sweep]
    listed, dataset = audited(extractor, dataset, sweep[0].recipe)
    split(
        dataset, sweep[0], workspace.catalog
    )  # Data that cannot be split is refused before it is described.
    sweep = [
        settings.replace(recipe=pinned(workspace, extractor, dataset, settings.recipe)) for settings in sweep
    ]
    dataset = usable(extractor, [(dataset, settings.recipe) for settings in sweep], dataset, listed)
    splits = (split(dataset, settings, workspace.catalog) for settings in sweep)
    return [Prepared(own, settings, fold_of) for (own, fold_of), settings in zip(splits, sweep, strict=True)]


def cross_validate(extractor: Extractor, prepared: Prepared, journal: Journal = UNKEPT) -> Result:
    """Return the scores and the final model of one prepared run."""
    dataset, settings, fold_of = prepared
    evaluation = extractor.catalog.build("evaluation", settings.evaluation)
    return study(
        Trainer.of(extractor, dataset, settings.recipe), settings.recipe, evaluation, fold_of, journal
    )


def full_study(extractor: Extractor, prepared: Prepared, journal: Journal = UNKEPT) -> Result:
    """Return what a run logs: also the model's out-of-distribution check, and the audit's review."""
    model = (result := cross_validate(extractor, prepared, journal)).model
    dataset, seed = result.dataset, model.recipe.seed
    model = replace(
        model, novelty=Novelty.learn(extractor, dataset.images, seed, model.predictor.selected_features())
    )
    if dataset.covariates:
        model.covariate_novelty = Novelty.learn(extractor, replace(dataset, table=dataset.covariates), seed)
    result = review(extractor, replace(result, model=model))
    return result.adding(try_best(result))


def logged_study(
    workspace: Workspace,
    extractor: Extractor,
    prepared: Prepared,
    *,
    name: str,
    kind: RunKind,
    of: int | None = None,
    journal: Journal = UNKEPT,
) -> "Run":
    """Make one run of a prepared study. It registers a model, unless it is ``of`` an existing version."""
    from morphotex.tracking.liveness import open_run
    from morphotex.workflows._recording import record_run

    with open_run(workspace.tracker, name, kind, prepared.settings.title) as run_id:
        journal.put("run", run_id)
        result = full_study(extractor, prepared, journal)
        return record_run(
            workspace, extractor, run_id, result, prepared.settings, kind=kind, name=name, of=of
        )
