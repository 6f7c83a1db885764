"""Run per-image work over a data set: in parallel, streamed, and never twice."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.descriptors.base import Descriptor, LearnedDescriptor
from morphotex.errors import ImageError
from morphotex.model.cache import Cache, ScratchCache
from morphotex.model.catalog import Catalog
from morphotex.model.imaging import Imaging, describe
from morphotex.model.recipe import Recipe
from morphotex.model.source import Source
from morphotex.parallel import Threads, batches
from morphotex.progress import Progress

if TYPE_CHECKING:
    from morphotex.model.model import Model

#: Given one image and the positions of the settings that are wanted, returns an array for each.
Work = Callable[[Source, list[int]], list[np.ndarray]]
#: One descriptor's output for many images: a matrix, or for a learned descriptor an array of arrays.
Described = np.ndarray

_BATCH = 8
_FLUSH_BYTES = 2**24
_MEMORY_BYTES = 2**30


class UnusableImagesError(ImageError):
    """Some images of a data set failed; ``causes`` says why, by row."""

    def __init__(self, causes: Mapping[int, str], ids: Sequence[str]) -> None:
        row = min(causes)
        others = f" {len(causes) - 1} more images failed." if len(causes) > 1 else ""
        super().__init__(f"'{ids[row]}': {causes[row]}{others}")
        self.causes = causes
        self.ids = ids

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.causes, self.ids)


@dataclass
class FeatureStore:
    """A data set, with what is needed to compute on it. Safe to share between threads."""

    dataset: Dataset
    catalog: Catalog = field(default_factory=Catalog)
    cache: Cache = field(default_factory=Cache)
    compute: Threads = field(default_factory=Threads)
    progress: Progress = field(default_factory=Progress)
    finder: "Model | None" = None
    #: The files' bytes, for a process that cannot read them.
    contents: Mapping[Path, bytes] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self._held: dict[str, Described] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def for_workers(self, *, with_images: bool) -> Self:
        """Return the store for other machines: the features computed so far, and no way to this disk."""
        contents = (
            _read(map(Source.of, self.dataset.samples)) if with_images and not self.dataset.table else {}
        )
        store = replace(
            self, cache=ScratchCache(), compute=Threads(1), progress=Progress(), contents=contents
        )
        store._held = self._held
        return store

    def on(self, dataset: Dataset) -> Self:
        """Return a store with the same means for another data set."""
        store = replace(self, dataset=dataset)
        if dataset.samples is self.dataset.samples:
            store._held, store._lock = self._held, self._lock
        return store

    @property
    def given_masks(self) -> bool:
        return any(sample.mask for sample in self.dataset.samples)

    def imaging(self, recipe: Recipe) -> Imaging:
        decoding = self.dataset.decoding
        return Imaging(recipe, self.catalog, decoding, given_masks=self.given_masks, finder=self.finder)

    def source(self, row: int) -> Source:
        return _carried(Source.of(self.dataset.samples[row]), self.contents)

    def described(self, recipe: Recipe) -> list[Described]:
        """Return each descriptor's output for every sample; for a table, its values."""
        if self.dataset.table:
            return [self.dataset.table.values]
        imaging = self.imaging(recipe)
        settings = [imaging.setting(descriptor) for descriptor in imaging.descriptors]
        with self._lock:
            absent = {s: d for s, d in zip(settings, imaging.descriptors, strict=True) if s not in self._held}
            if absent:
                self._held |= self._describe(imaging, absent)
            wanted = {setting: self._held.pop(setting) for setting in settings}
            while self._held and sum(map(_size, self._held.values())) > _MEMORY_BYTES:
                del self._held[next(iter(self._held))]
            self._held |= wanted
        return [wanted[setting] for setting in settings]

    def each(
        self, label: str, settings: Sequence[str], work: Work, rows: Sequence[int] | None = None
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        """Yield (row, position in ``settings``, array), in any order, from the cache or else from ``work``.

        ``work`` must be free of side effects and picklable, as it may run elsewhere. After everything else
        has been yielded, `UnusableImagesError` reports the images for which it raised `ImageError`.
        """
        rows = range(len(self.dataset)) if rows is None else [int(row) for row in rows]
        keys = [self.source(row).key for row in rows]
        absent = np.ones((len(rows), len(settings)), dtype=bool)
        for which, setting in enumerate(settings):
            for position, array in self.cache.get(setting, keys):
                absent[position, which] = False
                yield rows[position], which, array
        wanted = {rows[i]: np.flatnonzero(absent[i]).tolist() for i in np.flatnonzero(absent.any(axis=1))}
        if wanted:
            yield from self._compute(label, settings, work, wanted)

    def _compute(
        self, label: str, settings: Sequence[str], work: Work, wanted: dict[int, list[int]]
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        sources: Iterator[Source] = map(self.source, wanted)
        if self.compute.remote:
            sources = (_carried(source, _read([source])) for source in sources)
        jobs = batches(zip(sources, wanted.values(), strict=True), _BATCH)
        answers = (answer for batch in self.compute.map(partial(_run_batch, work), jobs) for answer in batch)
        causes, unsaved, unsaved_bytes = {}, [], 0
        try:
            with self.progress.step(label, len(wanted)) as advance:
                for (row, positions), answer in zip(wanted.items(), answers, strict=True):
                    advance(1)
                    if isinstance(answer, str):
                        causes[row] = answer
                        continue
                    for which, array in zip(positions, answer, strict=True):
                        unsaved.append((settings[which], self.source(row).key, array))
                        unsaved_bytes += array.nbytes
                        yield row, which, array
                    if unsaved_bytes > _FLUSH_BYTES or len(unsaved) >= 512:
                        self.cache.put(unsaved)
                        unsaved, unsaved_bytes = [], 0
        finally:
            self.cache.put(unsaved)
        if causes:
            raise UnusableImagesError(causes, self.dataset.ids)

    def _describe(self, imaging: Imaging, descriptors: dict[str, Descriptor]) -> dict[str, Described]:
        outputs = [blank_output(descriptor, len(self.dataset)) for descriptor in descriptors.values()]
        work = partial(_describe_image, imaging, list(descriptors.values()))
        for row, which, array in self.each("Describing images", list(descriptors), work):
            outputs[which][row] = array
        return dict(zip(descriptors, outputs, strict=True))


def blank_output(descriptor: Descriptor, count: int) -> Described:
    """Make room for what a descriptor gives for ``count`` images."""
    if isinstance(descriptor, LearnedDescriptor):
        return np.empty(count, dtype=object)
    return np.empty((count, len(descriptor.columns())), dtype=np.float32)


def _read(sources: Iterable[Source]) -> dict[Path, bytes]:
    """Read the sources' files. One that fails, or has changed, is left for whoever opens it to report."""
    contents = {}
    for source in sources:
        for file, digest in ((source.image, source.digest), (source.mask, source.mask_digest)):
            if isinstance(file, Path) and file not in contents:
                with suppress(ImageError):
                    contents[file] = Source(file, digest=digest).image_bytes()
    return contents


def _carried(source: Source, contents: Mapping[Any, bytes]) -> Source:
    if not contents:
        return source
    image, mask = (contents.get(picture, picture) for picture in (source.image, source.mask))
    return replace(source, image=image, mask=mask)  # type: ignore[arg-type]


def _size(described: Described) -> int:
    return sum(array.nbytes for array in described) if described.dtype == object else described.nbytes


def _describe_image(
    imaging: Imaging, descriptors: list[Descriptor], source: Source, wanted: list[int]
) -> list[np.ndarray]:
    scene = imaging.scene(source)
    return [describe(descriptors[which], scene) for which in wanted]


def _run_batch(work: Work, batch: list[tuple[Source, list[int]]]) -> list[list[np.ndarray] | str]:
    answers: list[list[np.ndarray] | str] = []
    for source, wanted in batch:
        try:
            answers.append(work(source, wanted))
        except ImageError as error:
            answers.append(str(error))
    return answers
