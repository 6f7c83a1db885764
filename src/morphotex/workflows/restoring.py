"""Get back the very data and folds that a run used."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from morphotex.config.settings import Settings
from morphotex.data.load import locate
from morphotex.data.options import DataOptions
from morphotex.data.version import snapshot
from morphotex.errors import InputError, abridge
from morphotex.model.features import FeatureStore
from morphotex.progress import Progress
from morphotex.study.loop import split_hash
from morphotex.tracking.runs import Run
from morphotex.workflows import datasets
from morphotex.workflows.workspace import Location, Workspace


@contextmanager
def original_options(
    workspace: Workspace, run: Run, moved_to: Location | None = None
) -> Iterator[tuple[dict[str, Any], bool]]:
    """Give data options that lead to the run's files, and whether those are in place or a restored copy."""
    options = DataOptions(**run.record.data_options).model_dump(exclude_defaults=True)
    options = {
        name: workspace.root / value if isinstance(value, Path) else value for name, value in options.items()
    }
    recorded = options.get("path")
    root = (
        Path(moved_to).resolve()
        if moved_to
        else recorded or locate(DataOptions(**options), workspace.samples)
    )
    now = snapshot(root) if root.exists() else None
    if now and now.version == run.record.data["version"]:
        yield _rerooted(options, recorded, root), True
        return
    from morphotex.data.store import fetch_files

    files, is_folder = run.hashes(), run.record.data["version"].endswith(".dir")
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, root.name)
        try:
            fetch_files(files, copy, near=[workspace.root, root], intact=root if root.is_dir() else None)
        except InputError as error:
            what = _changes(files, now.files) if now else "it is no longer there"
            raise InputError(
                f"'{root}' is not the data of run {run.run_id[:8]} ({what}), and DVC holds no copy of that "
                "version. Restore the files, or say where they are with --data."
            ) from error
        yield _rerooted(options, recorded, copy if is_folder else copy / next(iter(files))), False


def _rerooted(options: Mapping[str, Any], old: Path | None, new: Path) -> dict[str, Any]:
    if old is None:
        return dict(options)
    inside = {
        name: path for name, path in options.items() if isinstance(path, Path) and path.is_relative_to(old)
    }
    return dict(options) | {name: new / path.relative_to(old) for name, path in inside.items()}


def _changes(then: Mapping[str, str], now: Mapping[str, str]) -> str:
    kinds = {
        "changed": [name for name in then if now.get(name, then[name]) != then[name]],
        "missing": [name for name in then if name not in now],
        "new": [name for name in now if name not in then],
    }
    return "; ".join(f"{kind}: {abridge(names, 10)}" for kind, names in kinds.items() if names)


@contextmanager
def original_folds(
    workspace: Workspace,
    run: Run,
    settings: Settings,
    progress: Progress | None,
    moved_to: Location | None = None,
) -> Iterator[tuple[FeatureStore, np.ndarray]]:
    """Give the run's samples, with the groups and folds that it recorded, whatever the audit says today."""
    with original_options(workspace, run, moved_to) as (options, _):
        blank = settings.but(data=settings.data.but(params={}))
        dataset = datasets.read_for_task(workspace, blank, None, options)
        dataset = replace(dataset, options=run.record.data_options)
        with datasets.feature_store(workspace, settings, dataset, progress) as store:
            _, store = datasets.audited(store, run.record.settings.recipe)
            folds, row_of = run.folds(), {name: row for row, name in enumerate(store.dataset.ids)}
            folds = folds[folds["sample"].isin(row_of)]
            dataset = store.dataset.subset(row_of[name] for name in folds["sample"])
            samples = (
                replace(s, group=group) for s, group in zip(dataset.samples, folds["group"], strict=True)
            )
            dataset, fold_of = replace(dataset, samples=tuple(samples)), folds["fold"].to_numpy()
            if split_hash(dataset, fold_of) != run.record.data["split"]:
                raise InputError(
                    f"The images of run {run.run_id[:8]} are unchanged, but their labels, masks or regions "
                    "are not. Restore the files that hold those."
                )
            yield store.on(dataset), fold_of
