"""Test a saved model on labelled data that it has never seen."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from morphotex.audit.steps import review
from morphotex.config.recipe import MODEL_GROUPS
from morphotex.config.settings import Settings
from morphotex.data.cases import as_cases
from morphotex.data.channel_patterns import channel_fields
from morphotex.data.covariates import with_covariates
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.options import DataOptions
from morphotex.data.tables.training import with_columns
from morphotex.errors import ConfigError, InputError
from morphotex.extraction.extractor import Extractor
from morphotex.io.folders import is_clutter, walk
from morphotex.model.model import Model
from morphotex.progress import Progress
from morphotex.study.loop import tested
from morphotex.study.result import Result
from morphotex.study.trainer import Trainer
from morphotex.tracking.liveness import open_run
from morphotex.tracking.runs import Run
from morphotex.workflows._prepare import audited, running, usable
from morphotex.workflows._recording import record_run
from morphotex.workflows.loading import Saved, load_saved
from morphotex.workflows.reading import Data, data_options, read, settings_for
from morphotex.workflows.workspace import Location, Workspace

#: In the order in which they are tried: without the first two, the label may not be found.
_INHERITED = ("label", "reader", "site", "group")
#: How the answers were marked and named, likewise.
_MARKING = ("masks", "regions", "regions_origin", "mask_colours", "mask_classes", "classes", "omit")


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
    with running(place, settings, progress) as extractor:
        dataset = held_out_data(place, extractor, [saved], settings, data, options)
        if seen := saved.seen(extractor, dataset):
            dataset = _unseen(dataset, seen)
        if unchecked := saved.unchecked(dataset):
            dataset = _noting_unchecked(dataset, saved, unchecked, whole=not isinstance(data, Dataset))
        (result,) = score_models([saved.model], extractor, dataset)
        with open_run(place.tracker, saved.name, "evaluate", f"{saved} on {dataset.name}") as run_id:
            result = review(extractor, result)
            return record_run(
                place, extractor, run_id, result, settings, kind="evaluate", name=saved.name, of=saved.number
            )


def settings_for_test(workspace: Workspace, model: Model, data: Data, overrides: Sequence[str]) -> Settings:
    """Return the model's recipe with the user's choices of how to read the data and where to compute."""
    settings = settings_for(workspace, data, overrides)[0]
    if fixed := [
        group for group in settings.stated if group in (*MODEL_GROUPS, "task", "search", "evaluation")
    ]:
        raise ConfigError(
            f"A saved model's '{fixed[0]}' cannot be changed. Remove that override, or train again."
        )
    return settings.replace(recipe=model.recipe)


def held_out_data(
    workspace: Workspace,
    extractor: Extractor,
    each: Sequence[Saved],
    settings: Settings,
    data: Data,
    options: Mapping[str, Any],
) -> Dataset:
    """Return the test data, read and audited for the first model's task, with the columns of all."""
    model, options = each[0].model, _with_models_options(each, data, options)
    dataset = _read_as_in_training(workspace, each[0], settings, data, options)
    if dataset.has_cases != model.by_case:
        advice = (
            "Name them with --case or --case-pattern" if model.by_case else "Use --group in place of --case"
        )
        raise InputError(f"The model answers for each {'case' if model.by_case else 'image'}. {advice}.")
    if bool(dataset.table) != bool(model.columns):
        wanted = "a table" if model.columns else "a folder of images"
        raise InputError(f"The model was trained on {wanted}, and '{dataset.root}' is not one.")
    dataset = dataset.read_as(model.decoding)
    dataset = audited(extractor, dataset, model.recipe, model)[1]
    return with_columns_of(model, dataset) if dataset.table else dataset


def score_models(models: Sequence[Model], extractor: Extractor, dataset: Dataset) -> list[Result]:
    """Score each model on the samples that all of them can use."""
    return list(map(tested, trainers_for(models, extractor, dataset), models))


def trainers_for(models: Sequence[Model], extractor: Extractor, dataset: Dataset) -> list[Trainer]:
    """Return each model's view of the samples that all of them can use."""
    kept = usable(
        extractor, [(_as_input_of(model, dataset), model.recipe) for model in models], dataset, dataset
    )
    return [Trainer.of(extractor, _as_input_of(model, kept), model.recipe) for model in models]


def _with_models_options(each: Sequence[Saved], data: Data, options: Mapping[str, Any]) -> dict[str, Any]:
    """Add the options that the models cannot do without, and a label table that lies where training's did."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(data, Dataset) or data is None:
        return given
    if not each[0].model.columns:
        given.setdefault("volumes", bool(each[0].model.decoding.shape))
    cases = {"case", "case_pattern"}
    known = {name: value for name, value in each[0].model.reading.items() if name in cases}
    known = {} if cases & given.keys() else known
    if columns := tuple(dict.fromkeys(column.name for saved in each for column in saved.model.covariates)):
        given["columns"] = columns
    if (name := each[0].columns().get("labels")) and (table := Path(data, name).expanduser()).is_file():
        given.setdefault("labels", table)
    return known | _channel_options(each[0].model, Path(data).expanduser()) | given


def _channel_options(model: Model, data: Path) -> dict[str, Any]:
    """Join files only for a model of channels, and as training did if their names allow."""
    pattern = model.reading.get("channel_pattern")
    if pattern and data.is_dir() and channel_fields(walk(data, is_clutter), pattern):
        return {"channel_pattern": pattern}
    return {} if model.decoding.channels or model.columns else {"infer_channels": False}


def _read_as_in_training(
    workspace: Workspace, saved: Saved, settings: Settings, data: Data, options: Mapping[str, Any]
) -> Dataset:
    """Use training's marks, and its columns so that shared patients show, where the data has them."""
    inherited: dict[str, Any] = {} if isinstance(data, Dataset) else saved.columns()
    inherited = {name: inherited[name] for name in _INHERITED if name in inherited and name not in options}
    if saved.run and data is not None and not isinstance(data, Dataset):
        inherited |= _marking(saved.run, Path(data).expanduser(), data_options(settings, options))
    try:
        kept, dataset = inherited, read(workspace, settings, data, {**options, **inherited})
    except InputError:
        kept = {}
        for name, column in inherited.items():
            with suppress(InputError):
                dataset = read(workspace, settings, data, {**options, **kept, name: column})
                kept[name] = column
        if not kept:
            dataset = read(workspace, settings, data, options)
    if saved.run and "masks" in kept:
        _refuse_training_masks(saved.run, dataset)
    if "group" in inherited and "group" not in kept:
        message = (
            f"Training was grouped by '{inherited['group']}', which this data lacks, so patients that are in "
            "both cannot be noticed. If another column names them, give it with --group."
        )
        return dataset.noting(Finding("groups_unknown", message))
    return dataset


def _marking(run: Run, root: Path, given: DataOptions) -> dict[str, Any]:
    """Return those of training's options on the answers that the user has not replaced."""
    stated = given.model_dump(exclude_defaults=True).keys()
    trained = run.record.data_options.model_dump(include=set(_MARKING), exclude_defaults=True)
    if stated & {"masks", "regions"}:  # They may be drawn and kept another way.
        trained = {name: value for name, value in trained.items() if name in ("classes", "omit")}
    # Annotations that lie elsewhere are the training data's own.
    if (regions := trained.pop("regions", None)) and not regions.is_absolute() and (root / regions).exists():
        trained["regions"] = root / regions
    return {name: trained[name] for name in _MARKING if name in trained and name not in stated}


def _refuse_training_masks(run: Run, dataset: Dataset) -> None:
    """A template that leaves the data's folder may pair new images with training's masks of the same name."""
    known = set(run.hashes().values())
    new = [sample for sample in dataset.images.samples if sample.mask and sample.digest not in known]
    if new and all(sample.mask_digest.partition(" ")[0] in known for sample in new):
        raise InputError(
            f"From '{dataset.root}', --masks '{dataset.options.masks}' leads to the masks of the training "
            "images. Say where this data's own are, with --masks and any --mask-classes."
        )


def _unseen(dataset: Dataset, seen: Mapping[int, str]) -> Dataset:
    names = tuple(dataset.samples[row].id for row in sorted(seen))
    if len(seen) == len(dataset):
        raise _all_seen(dataset)
    message = f"Left out {len(names)} samples that the model has seen. '{names[0]}': {seen[min(seen)]}"
    return dataset.subset(row for row in range(len(dataset)) if row not in seen).noting(
        Finding("trained_on", message, names)
    )


def _noting_unchecked(dataset: Dataset, saved: Saved, message: str, *, whole: bool) -> Dataset:
    """Note that overlap may remain. A part of a data set has the version of the whole, and may be unseen."""
    if whole and dataset.version == saved.data_version():
        raise _all_seen(dataset)
    return dataset.noting(Finding("overlap_unchecked", message))


def _all_seen(dataset: Dataset) -> InputError:
    return InputError(
        f"The model was trained on all of '{dataset.root}', or on its groups, so a score there would "
        "mean nothing. Give other data; the honest score on this data is in the model's own run. If these "
        "are other patients or cases whose numbers begin afresh, give them names of their own."
    )


def with_columns_of(model: Model, dataset: Dataset) -> Dataset:
    """Return a table, or the columns beside the images, as a model reads them."""
    if dataset.table is None:
        return with_covariates(dataset, model.covariates)
    return dataset if dataset.table.columns is model.columns else with_columns(dataset, model.columns)


def _as_input_of(model: Model, dataset: Dataset) -> Dataset:
    """Show the data to a model as its training data was shown to it."""
    dataset = with_columns_of(model, dataset).read_as(model.decoding)
    if absent := [need for need in model.needs if getattr(dataset.images.samples[0], need) is None]:
        raise InputError(
            f"The model was trained with {absent[0]}s. Give the test data's with --{absent[0]}s."
        )
    if "mask" in model.needs or dataset.target.in_masks or not dataset.has_masks:
        return dataset
    bare = (replace(s, mask=None, mask_digest="", other_masks=()) for s in dataset.images.samples)
    return as_cases(dataset.with_samples(bare))
