"""A data set of images as its run keeps it, so that no label table has to be read again."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from morphotex.columns import Column, Columns
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.sample import Sample
from morphotex.io.decoding import Decoding

SAMPLES = "samples.json"


@dataclass(frozen=True)
class KeptSamples:
    """The samples with all that was read of them. Their paths and masks are names of the data's files.

    Attributes
    ----------
    outside : mapping
        Where each file that is not in the data folder lay: from the workspace, and from the data folder.
    """

    name: str
    samples: tuple[Sample, ...]
    decoding: Decoding
    findings: tuple[Finding, ...]
    outside: Mapping[str, Sequence[str]]
    covariate_columns: Columns
    order: tuple[str, ...]

    @classmethod
    def of(cls, dataset: Dataset, workspace: Path) -> Self:
        columns = _shared_columns((dataset := dataset.images).samples)
        samples = tuple(
            replace(
                _moved(s, lambda path: Path(dataset.file_name(path) or path)),
                extras={name: value for name, value in s.extras.items() if name in columns},
            )
            for s in dataset.samples
        )
        outside = {
            name: [_from(workspace, path, up=0), _from(dataset.root, path, up=2)]
            for name, path in dataset.outside.items()
        }
        findings = tuple(replace(finding, picture=None) for finding in dataset.findings)
        return cls(
            dataset.name,
            samples,
            dataset.decoding,
            findings,
            outside,
            dataset.covariate_columns,
            dataset.order,
        )

    def save(self, file: Path) -> None:
        def plain(value: Any) -> Any:
            return value.as_posix() if isinstance(value, Path) else value.item()

        file.write_text(json.dumps(asdict(self), default=plain), encoding="utf-8")

    @classmethod
    def load(cls, file: Path) -> Self:
        # Numbers keep their types, as the hash of a split tells 12 from 12.0.
        content = json.loads(
            file.read_bytes(), object_hook=lambda item: {k: _tuples(v) for k, v in item.items()}
        )
        samples = tuple(_moved(Sample(**each), Path) for each in content["samples"])
        findings = tuple(Finding(**each) for each in content["findings"])
        columns = tuple(Column(**each) for each in content["covariate_columns"])
        decoding = Decoding(**content["decoding"])
        return cls(
            content["name"], samples, decoding, findings, content["outside"], columns, content["order"]
        )

    def pictures(self) -> set[str]:
        """Return the names of the images and masks."""
        return {
            path.as_posix()
            for s in self.samples
            for path in (s.path, s.mask, *s.other_masks, *dict(s.files))
            if path
        }

    def at(self, places: Mapping[str, Path]) -> tuple[Sample, ...]:
        """Return the samples, given where each of the `pictures` is."""
        return tuple(_moved(sample, lambda path: places[path.as_posix()]) for sample in self.samples)


def _moved(sample: Sample, place: Callable[[Path], Path]) -> Sample:
    return replace(
        sample,
        path=sample.path and place(sample.path),
        mask=sample.mask and place(sample.mask),
        other_masks=tuple(map(place, sample.other_masks)),
        files=tuple((place(path), digest) for path, digest in sample.files),
    )


def _shared_columns(samples: Sequence[Sample]) -> set[str]:
    """Return the columns whose values groups share, as a site. Others may be names or dates of birth."""
    values = defaultdict(set)
    for sample in samples:
        for name, value in sample.extras.items():
            values[name].add(value)
    groups = len({sample.group for sample in samples})
    return {name for name, distinct in values.items() if 2 * len(distinct) <= groups}


def _from(folder: Path, path: Path, up: int) -> str:
    """Spell ``path`` from ``folder``, if that takes at most ``up`` steps up; otherwise in full."""
    for steps, base in enumerate((folder, *folder.parents[:up])):
        if path.is_relative_to(base):
            return "../" * steps + path.relative_to(base).as_posix()
    return path.as_posix()


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
