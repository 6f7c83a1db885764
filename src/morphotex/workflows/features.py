"""The named feature table of a folder of images."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphotex.config.settings import Settings
from morphotex.data.dataset import Dataset, Finding
from morphotex.data.images import scaling_of
from morphotex.descriptors.base import LearnedDescriptor
from morphotex.errors import ConfigError, InputError
from morphotex.model.features import FeatureStore, UnusableImagesError
from morphotex.model.recipe import Recipe
from morphotex.progress import Progress
from morphotex.study.exclusion import leave_out
from morphotex.study.loop import build_task
from morphotex.workflows import datasets
from morphotex.workflows.datasets import Data
from morphotex.workflows.pinning import pinned
from morphotex.workflows.workspace import Location, Workspace
from morphotex.writing import check_table_path, write_table

_IMAGE_GROUPS = ("preprocess", "segment", "descriptor")
_USED = (*_IMAGE_GROUPS, "data", "compute", "experiment", "seed")


@dataclass(frozen=True)
class FeatureTable:
    """``frame`` has a row for each usable sample; ``failures`` names the others and says why."""

    frame: pd.DataFrame
    features: list[str]
    findings: tuple[Finding, ...]
    failures: tuple[Finding, ...]


def features(
    data: Data = None,
    *overrides: str,
    out: Location | None = None,
    with_labels: bool = False,
    workspace: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> FeatureTable:
    """Describe every image. The values are those that training sees, before selection and scaling.

    Parameters
    ----------
    data
        A folder of images, with or without classes, or what `load_dataset` returned.
    overrides
        Such as ``"descriptor=[lbp,glcm]"`` or ``"preprocess=median"``.
    out
        A ``.csv`` or ``.parquet`` file to write the table to.
    with_labels
        Put the columns ``label`` and ``group`` after ``sample``.
    options
        The data options of the command line, such as ``masks``.
    """
    place = Workspace(workspace)
    if out is not None:
        check_table_path(Path(out))
    settings = _one_recipe(datasets.settings_for(place, data, overrides))
    dataset = _images(place, settings, data, options)
    with datasets.feature_store(place, settings, dataset, progress) as store:
        table = _tabulate(*pinned(place, store, settings.recipe), with_labels)
    if out is not None:
        write_table(table.frame, Path(out))
    return table


def _one_recipe(sweep: list[Settings]) -> Settings:
    settings = sweep[0]
    if idle := [group for group in settings.stated if group not in _USED]:
        raise ConfigError(f"`features` stops at the descriptor, so '{idle[0]}' does nothing. Remove it.")
    if not settings.recipe.chain("descriptor"):
        raise ConfigError("The recipe has no descriptor. Name one, such as descriptor=lbp.")
    if len({(each.recipe.key(*_IMAGE_GROUPS), each.recipe.seed, repr(each.data)) for each in sweep}) > 1:
        raise ConfigError(
            "`features` writes one table, so it cannot sweep. Give one value each; "
            "descriptors are joined in brackets: descriptor=[lbp,glcm]."
        )
    return settings


def _images(place: Workspace, settings: Settings, data: Data, options: dict[str, Any]) -> Dataset:
    dataset = datasets.read(place, settings, data, options, labelled=False)
    if dataset.table:
        raise InputError(f"'{dataset.root}' is a table already. Give `features` a folder of images.")
    paths = (sample.path for sample in dataset.samples if sample.path)
    scaling = scaling_of(paths, settings.compute.params.get("workers"))
    if any(sample.boxes for sample in dataset.samples):
        dataset = build_task(settings.recipe, place.catalog).arrange(dataset)
    return replace(dataset, decoding=replace(dataset.decoding, scaling=scaling))


def _tabulate(store: FeatureStore, recipe: Recipe, with_labels: bool) -> FeatureTable:
    findings, failures = store.dataset.findings, tuple[Finding, ...]()
    try:
        described = store.described(recipe)
    except UnusableImagesError as error:
        if len(error.causes) == len(store.dataset):
            raise
        store = store.on(leave_out(store.dataset, error.causes, "unusable"))
        described, failures = store.described(recipe), store.dataset.findings[len(findings) :]

    dataset, imaging = store.dataset, store.imaging(recipe)
    for index, (name, descriptor) in enumerate(zip(imaging.names, imaging.descriptors, strict=True)):
        if isinstance(descriptor, LearnedDescriptor):
            outputs, labels = list(described[index]), dataset.labels
            learned = descriptor.learn(outputs, labels if all(labels) else None)
            described[index] = learned.encode(outputs).astype(np.float32)
            message = (
                f"descriptor={name} learned from all these images. Its columns differ from any other "
                "table's, and a score cross-validated on them may be too good; use `train` for that."
            )
            findings += (Finding("learned_features", message),)

    names = [column.name for column in imaging.columns()]
    keys = {"sample": dataset.ids} | (
        {"label": dataset.labels, "group": dataset.groups} if with_labels else {}
    )
    frame = pd.concat([pd.DataFrame(keys), pd.DataFrame(np.hstack(described), columns=names)], axis=1)
    return FeatureTable(frame, names, findings, failures)
