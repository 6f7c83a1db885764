"""Get back the very data and folds that a run used."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.data.cases import as_cases
from morphotex.data.dataset import Dataset
from morphotex.data.kept_samples import SAMPLES, KeptSamples
from morphotex.data.load import locate
from morphotex.data.sample import Sample
from morphotex.data.tables.training import with_columns
from morphotex.data.versions.snapshot import file_digest, snapshot, without_outputs
from morphotex.errors import InputError, VerificationError, abridge
from morphotex.extraction.extractor import Extractor
from morphotex.model.bundle import load_bundle
from morphotex.study.loop import split_hash
from morphotex.study.task import build_task
from morphotex.tracking.registry import BUNDLE
from morphotex.tracking.runs import Run, checksum
from morphotex.workflows._prepare import audited
from morphotex.workflows.reading import read
from morphotex.workflows.workspace import Location, Workspace


def original_folds(
    workspace: Workspace, extractor: Extractor, run: Run, moved_to: Location | None
) -> AbstractContextManager[tuple[Dataset, np.ndarray]]:
    """Give the run's samples, with the groups and folds that it recorded, whatever the audit says today."""
    return RunData(workspace, run, moved_to).with_folds(extractor)


#: Format 1 took each file for an image, and let images share a mask.
_AS_IN_FORMAT_1 = {"volumes": False, "infer_channels": False, "share_masks": True}


class RunData:
    """A run's files as they are now. ``changes`` names those that differ, and is empty if none does."""

    def __init__(self, workspace: Workspace, run: Run, moved_to: Location | None) -> None:
        self.workspace, self.run = workspace, run
        options = run.record.data_options.within(workspace.root)
        self.options = options.model_copy(update={"path": Path(moved_to).resolve()}) if moved_to else options
        gone = self.options.path is not None and not self.options.path.exists()
        self.root = (
            self.options.path if self.options.path and gone else locate(self.options, workspace.samples)
        )
        self.kept, self.then = kept_samples(run), run.hashes()
        self.now = (
            {} if gone else dict(without_outputs(snapshot(self.root), self.root, keeping=self.then).files)
        )
        if self.root.is_file() and list(self.now.values()) == list(self.then.values()):
            self.now = self.then  # A table may have been renamed.
        self.outside: dict[str, Path] = {}
        bases = workspace.root, self.root
        for name, spellings in self.kept.outside.items() if self.kept else ():
            places = [
                Path(os.path.normpath(base / path)) for base, path in zip(bases, spellings, strict=True)
            ]
            found = [(place, file_digest(place)) for place in places]
            self.outside[name], digest = max(found, key=lambda at: (at[1] == self.then[name], bool(at[1])))
            if digest:
                self.now[name] = digest
        self.changes = "it is no longer there" if gone else self._changes()

    @contextmanager
    def with_folds(self, extractor: Extractor) -> Iterator[tuple[Dataset, np.ndarray]]:
        """Give the run's data set and each sample's fold. Restored files last until the block ends."""
        record, folds = self.run.record, self.run.folds()
        with self.workspace.scratch() as scratch:
            copy = scratch / self.root.name
            dataset = self._rebuilt(self.kept, copy) if self.kept else self._read_again(extractor, copy)
            row_of = {name: row for row, name in enumerate(dataset.ids)}
            folds = folds[folds["sample"].isin(row_of)]
            dataset = dataset.subset(row_of[name] for name in folds["sample"])
            fold_of = folds["fold"].to_numpy()
            dataset = dataset.with_samples(
                replace(s, group=g) for s, g in zip(dataset.samples, folds["group"], strict=True)
            )
            if split_hash(dataset, fold_of) != record.data.split:
                suspects = (
                    abridge(f"'{path}'" for path in dataset.outside.values()) or "the files that hold those"
                )
                raise InputError(
                    f"The images of run {self.run.run_id[:8]} are unchanged, but their labels, masks or "
                    f"regions are not. Restore {suspects}."
                )
            yield (
                replace(dataset, version=record.data.version, files=self.then, outside=self.outside),
                fold_of,
            )

    def _rebuilt(self, kept: KeptSamples, copy: Path) -> Dataset:
        """Return the samples that the run kept. They need only their images and masks."""
        places = {name: self.outside.get(name, self.root / name) for name in kept.pictures()}
        lost = [name for name in places if self.now.get(name) != self.then.get(name)]
        if copies := {
            name: f"outside/{name[3:]}" if name in self.outside else f"inside/{name}" for name in lost
        }:
            self._restore({copied: self.then[name] for name, copied in copies.items()}, copy)
        samples = kept.at(places | {name: copy / copied for name, copied in copies.items()})
        record = self.run.record
        target = build_task(record.settings.recipe, self.workspace.catalog).target
        images = Dataset(
            *(kept.name, self.root, record.data.version, self.then, samples, kept.findings),
            decoding=kept.decoding,
            options=record.data_options,
            target_type=target,
            covariate_columns=kept.covariate_columns,
            order=kept.order,
        )
        return as_cases(images)

    def _read_again(self, extractor: Extractor, copy: Path) -> Dataset:
        """Read a table, or the files of a run of format 1, which kept no samples."""
        record, path = self.run.record, self.root
        if self.changes:
            self._restore(self.then, copy)
            path = copy if record.data.version.endswith(".dir") else copy / next(iter(self.then))
        settings = record.settings.replace(data=record.settings.data.replace(params={}))
        dataset = read(self.workspace, settings, None, self._options_at(path) | _AS_IN_FORMAT_1)
        dataset = dataset.with_samples(_with_first_mask(s) if s.mask else s for s in dataset.samples)
        dataset = replace(dataset, options=record.data_options)
        if record.kind not in ("train", "tune"):
            return audited(extractor, dataset, settings.recipe)[1]
        # Today's audit may refuse padding, or take a column for an identifier, that the model learned from.
        model = load_bundle(self.run.file(BUNDLE), self.workspace.catalog)
        dataset = audited(extractor, dataset.read_as(model.decoding), settings.recipe)[1]
        if dataset.table and list(model.columns) != list(dataset.table.columns):
            return with_columns(dataset, model.columns)
        return dataset.read_as(model.decoding)

    def _options_at(self, path: Path) -> dict[str, Any]:
        """Point the options at ``path``. A relative table is sought in the data, then in the workspace."""
        found = self.options.model_dump(exclude_defaults=True) | {"path": path}
        for name in {"labels", "regions"} & found.keys():
            relative = str(found[name]).replace("{folder}", self.root.name)
            places = [base / relative for base in (path, self.root, self.workspace.root)]
            found[name] = next((place for place in places if place.exists()), places[-1])
        return found

    def _restore(self, files: Mapping[str, str], copy: Path) -> None:
        from morphotex.data.versions.project import fetch_files

        near = [self.workspace.root, self.root, *{path.parent for path in self.outside.values()}]
        try:
            fetch_files(files, copy, near=near, intact=self.root if self.root.is_dir() else None)
        except InputError as error:
            raise InputError(
                f"'{self.root}' is not the data of run {self.run.run_id[:8]} ({self.changes}), and DVC "
                "holds no copy of that version. Restore the files, or say where they are with --data."
            ) from error

    def _changes(self) -> str:
        then, now = self.then, self.now
        kinds = {
            "changed": [name for name in then if now.get(name, then[name]) != then[name]],
            "missing": [name for name in then if name not in now],
            "new": [name for name in now if name not in then],
        }
        return "; ".join(
            f"{kind}: {abridge([str(self.outside.get(name, name)) for name in names], 10)}"
            for kind, names in kinds.items()
            if names
        )


def _with_first_mask(sample: Sample) -> Sample:
    """Format 1 used only the first of an image's mask files, and of its rows in a label table."""
    digest = sample.mask_digest.partition(" ")[0]
    return replace(sample, id=sample.id.removesuffix("#1"), other_masks=(), mask_digest=digest)


def kept_samples(run: Run) -> KeptSamples | None:
    if SAMPLES not in run.record.checksums:
        return None
    if checksum(file := run.file(SAMPLES)) != run.record.checksums[SAMPLES]:
        raise VerificationError(f"The run's {SAMPLES} was changed after training. Restore it.")
    return KeptSamples.load(file)
