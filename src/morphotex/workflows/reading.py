"""From overrides and data options to settings and a data set."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from morphotex.config.settings import DataKind, Settings, resolve
from morphotex.data.dataset import Dataset
from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions
from morphotex.data.volumes import holds_volumes
from morphotex.errors import ConfigError
from morphotex.io.folders import locate_beside, resolved
from morphotex.parameters import checked
from morphotex.study.task import build_task
from morphotex.workflows.workspace import Location, Workspace

Data = Location | Dataset | None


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
    options: Mapping[str, Any] | None = None,
) -> list[Settings]:
    """Resolve the overrides of a job on ``data``, which is to be read with ``options``."""
    file = Path(config) if config else None
    kind = partial(_kind_of, data, options or {})
    return resolve(
        overrides, workspace.catalog, tune=tune, config_file=file, own_data=data is not None, kind=kind
    )


def _kind_of(data: Data, options: Mapping[str, Any], params: Mapping[str, Any]) -> DataKind | None:
    if isinstance(data, Dataset):
        return (
            "table"
            if data.table is not None
            else "volumes"
            if holds_volumes(data.root, data.options)
            else "pictures"
        )
    if not (path := data or params.get("path")):
        return None
    given = {**params, **{name: value for name, value in options.items() if value is not None}}
    if (root := Path(path).expanduser()).is_file():
        return "table"
    with suppress(ValueError):  # Reading the data reports a wrong option.
        return "volumes" if holds_volumes(root, DataOptions(**given)) else "pictures"
    return "pictures"


def read(
    workspace: Workspace, settings: Settings, data: Data, options: Mapping[str, Any], *, labelled: bool = True
) -> Dataset:
    """Read the data that the ``data`` group describes, with the user's path and options laid over it.

    If ``labelled``, samples must have the labels that the settings' task needs.
    """
    target = build_task(settings.recipe, workspace.catalog).target
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(data, Dataset):
        if misplaced := set(given) - {"positive"}:
            raise ConfigError(
                f"The data set is already read. Give '{min(misplaced)}' to load_dataset instead."
            )
        return replace(data, options=DataOptions(**dict(data.options) | given), target_type=target)
    if data is not None:
        given |= {"path": data, "sample": None}
    chosen = data_options(settings, given)
    workers = settings.compute.params.get("workers")
    dataset = read_dataset(
        chosen,
        samples_dir=workspace.samples,
        workers=workers,
        labelled=labelled and target.labelled,
        target=target,
    )
    if chosen.labels:
        dataset = dataset.having_read(
            "labels", [locate_beside(chosen.labels, dataset.root, "The label table")]
        )
    chosen = chosen.model_copy(update={"channel_pattern": dataset.options.channel_pattern})
    return replace(dataset, options=_portable(workspace, chosen, dataset.root))


def data_options(settings: Settings, given: Mapping[str, Any]) -> DataOptions:
    """Return the settings' data options, with those ``given`` laid over them."""
    return DataOptions(**checked(DataOptions, {**settings.data.params, **given}, called="data"))


def _portable(workspace: Workspace, options: DataOptions, root: Path) -> DataOptions:
    """Spell paths relative to the data or the workspace, so that a clone or a moved folder finds them."""
    portable = {}
    for name, value in options:
        if isinstance(value, Path) and value.expanduser().exists():
            path = resolved(value.expanduser())
            bases = [workspace.root] if name == "path" else [root, workspace.root]
            portable[name] = next((path.relative_to(b) for b in bases if path.is_relative_to(b)), path)
    return options.model_copy(update=portable)
