"""A labelled data set: what was found on disk, with no pixel held in memory."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from morphotex.columns import Columns
from morphotex.data.findings import Finding
from morphotex.data.options import DataOptions
from morphotex.data.sample import Sample
from morphotex.data.targets import Classes, Target
from morphotex.data.versions.snapshot import file_digest, folder_version
from morphotex.hashing import value_hash
from morphotex.io.annotations.entries import UNNAMED
from morphotex.io.decoding import Decoding
from morphotex.io.folders import resolved, split_name


@dataclass(frozen=True)
class Table:
    """Features that were read from a table: one row per sample, NaN for missing."""

    values: np.ndarray
    columns: Columns


@dataclass(frozen=True)
class Dataset:
    """Samples in a fixed order, which for files is that of their ids.

    Attributes
    ----------
    root : Path
        The data folder, or the table's file.
    version : str
        The hash that DVC gives a folder of ``files``, or the table's file.
    files : mapping
        The MD5 of every file under ``root``, by relative path, and of those ``outside``.
    outside : mapping
        The other files that were read, by names such as ``../labels/diagnoses.csv``. A name does not say
        where its file lies, so that the version is the same on every machine.
    """

    name: str
    root: Path
    version: str
    files: Mapping[str, str]
    samples: tuple[Sample, ...]
    findings: tuple[Finding, ...] = ()
    table: Table | None = None
    decoding: Decoding = field(default_factory=Decoding)
    #: The data options that it was read with, so that a run can read it again.
    options: DataOptions = field(default_factory=DataOptions)
    target_type: type[Target] = Classes
    outside: Mapping[str, Path] = field(default_factory=dict)
    #: The columns of the label table that a model uses beside the images.
    covariate_columns: Columns = ()
    #: If the labels are grades, all of those from lowest to highest.
    order: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {len(self)} samples, classes {self.classes}>"

    @property
    def ids(self) -> list[str]:
        return [sample.id for sample in self.samples]

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([sample.label for sample in self.samples])

    @cached_property
    def groups(self) -> np.ndarray:
        return np.array([sample.group for sample in self.samples])

    @cached_property
    def sites(self) -> np.ndarray:
        return np.array([sample.site for sample in self.samples])

    @property
    def readers(self) -> list[str]:
        return list(self.samples[0].calls) if self.samples else []

    @property
    def classes(self) -> dict[str, int]:
        """The number of samples of each class, in the order of `numpy.unique`."""
        labels = (sample.label for sample in self.samples if sample.label and self.target_type.categorical)
        return dict(sorted(Counter(labels).items()))

    @property
    def object_classes(self) -> list[str]:
        """The classes of the samples' boxes and points."""
        return sorted({name for sample in self.samples for name, _ in sample.boxes} - {UNNAMED})

    @cached_property
    def target(self) -> Target:
        return self.target_type.of(self.samples, self.order)

    @property
    def strata(self) -> np.ndarray:
        """Each sample's class, or the stretch of a scale in which its label lies."""
        return self.target.strata if self.target_type.ordered else self.labels

    @property
    def has_cases(self) -> bool:
        return bool(self.samples and self.samples[0].members)

    @property
    def images(self) -> Self:
        """The data set with a sample for each image: the members of the cases in turn, or else itself."""
        return self._members if self.has_cases else self

    @cached_property
    def _members(self) -> Self:
        return self.with_samples(replace(m, group=s.group) for s in self.samples for m in s.members)

    @cached_property
    def covariates(self) -> Table | None:
        """The samples' values in ``covariate_columns``, if there are any."""
        if not (columns := self.covariate_columns):
            return None
        return Table(np.reshape([sample.covariates for sample in self.samples], (-1, len(columns))), columns)

    @cached_property
    def has_masks(self) -> bool:
        return any(sample.mask for sample in self.images.samples)

    @cached_property
    def images_key(self) -> str:
        """Equal for data sets whose images, masks and regions are the same, in the same order."""
        return value_hash([(s.digest or s.path, s.mask_digest, s.region) for s in self.images.samples])

    def folder_of(self, sample: Sample) -> str:
        """Return the folder in which a sample lies, which for a series may be its own id."""
        is_folder = sample.files and sample.path and sample.path.parent == self.root / sample.id
        return sample.id if is_folder and sample.id != "." else split_name(sample.id)[0]

    def pixels(self, row: int) -> np.ndarray:
        """Read one sample's image, in the standard form."""
        return self.samples[row].image.pixels(self.decoding)

    def file_name(self, path: Path) -> str | None:
        """Return the name under which ``files`` has the file at ``path``, if it has."""
        for spelling in (Path.absolute, resolved):
            whole = spelling(path)
            name = whole.relative_to(self.root).as_posix() if whole.is_relative_to(self.root) else None
            if name in self.files and name not in self.outside:
                return name
        return self._outside_names.get(whole)

    @cached_property
    def _outside_names(self) -> dict[Path, str]:
        return {path: name for name, path in self.outside.items()}

    def having_read(self, option: str, paths: Iterable[Path]) -> Self:
        """Make the files that an option such as ``labels`` led to part of the version, wherever they lie."""
        if not (new := {resolved(path) for path in paths if self.file_name(path) is None}):
            return self
        folder = os.path.commonpath([path.parent for path in new])
        named = {f"../{option}/{path.relative_to(folder).as_posix()}": path for path in sorted(new)}
        files = {**self.files, **{name: file_digest(path) for name, path in named.items()}}
        return replace(self, version=folder_version(files), files=files, outside={**self.outside, **named})

    def with_samples(self, samples: Iterable[Sample]) -> Self:
        return replace(self, samples=tuple(samples))

    def read_as(self, decoding: Decoding) -> Self:
        """Take the units of a model, or those chosen for the images. The masks keep their own meaning."""
        return replace(self, decoding=decoding.for_masks_of(self.decoding))

    def subset(self, rows: Iterable[int]) -> Self:
        """Keep the samples at ``rows``."""
        kept = list(rows)
        table = self.table and Table(self.table.values[kept], self.table.columns)
        return replace(self, samples=tuple(self.samples[row] for row in kept), table=table)

    def noting(self, *findings: Finding | None) -> Self:
        """Add findings."""
        return replace(self, findings=(*self.findings, *filter(None, findings)))
