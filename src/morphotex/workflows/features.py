"""The named feature table of a folder of images."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from morphotex.config.recipe import IMAGE_GROUPS, Recipe
from morphotex.config.settings import Settings
from morphotex.data.cases import as_cases
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.omissions import leave_out_failed
from morphotex.data.units import decoding_of, units_finding
from morphotex.errors import ConfigError, InputError
from morphotex.extraction.extractor import Extractor, UnusableImagesError
from morphotex.progress import Progress
from morphotex.study.task import build_task
from morphotex.workflows._pinning import pinned
from morphotex.workflows._prepare import running
from morphotex.workflows.outputs import Outputs
from morphotex.workflows.reading import Data, read, settings_for
from morphotex.workflows.workspace import Location, Workspace

_USED = (*IMAGE_GROUPS, "pool", "data", "compute", "experiment", "seed")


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
    """Describe every image, or case. The values are those that training sees, before selection and scaling.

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
    place, file = Workspace(workspace), None if out is None else Path(out)
    outputs = Outputs(place)
    if file:
        outputs.check_table(file)
    settings = _one_recipe(settings_for(place, data, overrides, options=options))
    dataset = _images(place, settings, data, options)
    outputs.protect(dataset.outside.values())
    with running(place, settings, progress) as extractor:
        table = _tabulate(extractor, dataset, pinned(place, extractor, dataset, settings.recipe), with_labels)
    if file:
        outputs.write_table(file, table.frame)
    return table


def _one_recipe(sweep: list[Settings]) -> Settings:
    settings = sweep[0]
    if idle := [group for group in settings.stated if group not in _USED]:
        raise ConfigError(f"`features` stops at the descriptor, so '{idle[0]}' does nothing. Remove it.")
    if not settings.recipe.chain("descriptor"):
        raise ConfigError("The recipe has no descriptor. Name one, such as descriptor=lbp.")
    if (
        len({(each.recipe.key(*IMAGE_GROUPS, "pool"), each.recipe.seed, repr(each.data)) for each in sweep})
        > 1
    ):
        raise ConfigError(
            "`features` writes one table, so it cannot sweep. Give one value each; "
            "descriptors are joined in brackets: descriptor=[lbp,glcm]."
        )
    return settings


def _images(place: Workspace, settings: Settings, data: Data, options: dict[str, Any]) -> Dataset:
    dataset = read(place, settings, data, options, labelled=False)
    if dataset.table:
        raise InputError(f"'{dataset.root}' is a table already. Give `features` a folder of images.")
    named = ((f"{dataset.name}/{sample.id}", sample.image) for sample in dataset.images.samples)
    decoding = decoding_of(named, dataset.options, settings.compute.params.get("workers"))
    if any(sample.boxes for sample in dataset.images.samples):
        dataset = as_cases(build_task(settings.recipe, place.catalog).arrange(dataset.images))
    return dataset.read_as(decoding).noting(units_finding(decoding, dataset.options))


def _tabulate(extractor: Extractor, dataset: Dataset, recipe: Recipe, with_labels: bool) -> FeatureTable:
    findings, failures = dataset.findings, tuple[Finding, ...]()
    try:
        found = extractor.extract(dataset, recipe)
    except UnusableImagesError as error:
        if len(error.causes) == len(dataset.images):
            raise
        dataset = as_cases(leave_out_failed(dataset.images, error.causes, "unusable"))
        found, failures = extractor.extract(dataset, recipe), dataset.findings[len(findings) :]
    learned = found.learn(dataset.labels if all(dataset.labels) else None)
    for name in compress(found.descriptors, learned):
        message = (
            f"descriptor={name} learned from all these images. Its columns differ from any other "
            "table's, and a score cross-validated on them may be too good; use `train` for that."
        )
        findings += (Finding("learned_features", message),)
    pool = next(iter(extractor.catalog.build_chain(recipe, "pool")), None)
    names = [column.name for column in found.columns(learned, pool)]
    keys = {"sample": dataset.ids} | (
        {"label": dataset.labels, "group": dataset.groups} if with_labels else {}
    )
    frame = pd.concat([pd.DataFrame(keys), pd.DataFrame(found.matrix(learned, pool), columns=names)], axis=1)
    return FeatureTable(frame, names, findings, failures)
