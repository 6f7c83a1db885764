"""Get back the very data and folds that a run used."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.load import locate
from morphotex.data.options import DataOptions
from morphotex.data.versions.snapshot import snapshot
from morphotex.errors import InputError, abridge
from morphotex.extraction.extractor import Extractor
from morphotex.study.loop import split_hash
from morphotex.tracking.runs import Run
from morphotex.workflows._prepare import audited
from morphotex.workflows.reading import read
from morphotex.workflows.workspace import Location, Workspace


@contextmanager
def _original_options(workspace: Workspace, run: Run, moved_to: Location | None) -> Iterator[dict[str, Any]]:
    """Give data options that lead to the run's files: those in place if they match, else a restored copy."""
    options = run.record.data_options.within(workspace.root)
    options = options.model_copy(update={"path": Path(moved_to).resolve()}) if moved_to else options
    gone = options.path is not None and not options.path.exists()
    root = options.path if options.path and gone else locate(options, workspace.samples)
    now = None if gone else snapshot(root)
    if now and now.version == run.record.data.version:
        yield _rerooted(options, workspace, root, root)
        return
    from morphotex.data.versions.project import fetch_files

    files, is_folder = run.hashes(), run.record.data.version.endswith(".dir")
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
        yield _rerooted(options, workspace, root, copy if is_folder else copy / next(iter(files)))


def _rerooted(options: DataOptions, workspace: Workspace, root: Path, copy: Path) -> dict[str, Any]:
    """Point the options at ``copy``. A relative table lies in the data, beside it, or in the workspace."""
    found = options.model_dump(exclude_defaults=True) | {"path": copy}
    for name in {"labels", "regions"} & found.keys():
        relative = str(found[name]).replace("{folder}", root.name)
        places = [base / relative for base in (copy, root, workspace.root)]
        found[name] = next((place for place in places if place.exists()), places[-1])
    return found


def _changes(then: Mapping[str, str], now: Mapping[str, str]) -> str:
    kinds = {
        "changed": [name for name in then if now.get(name, then[name]) != then[name]],
        "missing": [name for name in then if name not in now],
        "new": [name for name in now if name not in then],
    }
    return "; ".join(f"{kind}: {abridge(names, 10)}" for kind, names in kinds.items() if names)


@contextmanager
def original_folds(
    workspace: Workspace, extractor: Extractor, run: Run, moved_to: Location | None
) -> Iterator[tuple[Dataset, np.ndarray]]:
    """Give the run's samples, with the groups and folds that it recorded, whatever the audit says today."""
    settings = run.record.settings
    with _original_options(workspace, run, moved_to) as options:
        dataset = read(workspace, settings.replace(data=settings.data.replace(params={})), None, options)
        dataset = audited(extractor, replace(dataset, options=run.record.data_options), settings.recipe)[1]
        folds, row_of = run.folds(), {name: row for row, name in enumerate(dataset.ids)}
        folds = folds[folds["sample"].isin(row_of)]
        dataset, fold_of = dataset.subset(row_of[name] for name in folds["sample"]), folds["fold"].to_numpy()
        dataset = dataset.with_samples(
            replace(s, group=g) for s, g in zip(dataset.samples, folds["group"], strict=True)
        )
        if split_hash(dataset, fold_of) != run.record.data.split:
            raise InputError(
                f"The images of run {run.run_id[:8]} are unchanged, but their labels, masks or regions "
                "are not. Restore the files that hold those."
            )
        yield dataset, fold_of
