"""Run per-image work over a data set: in parallel, streamed, and never twice."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.descriptors.base import Descriptor, LearnedDescriptor
from morphotex.errors import ImageError
from morphotex.executors.base import Executor
from morphotex.executors.local import Threads, batches
from morphotex.extraction.cache import Cache, ScratchCache
from morphotex.extraction.features import Features
from morphotex.extraction.memory import MemoryCache, size_of
from morphotex.extraction.open_image import OpenImage, describing
from morphotex.extraction.pipeline import ImagePipeline
from morphotex.io.image_ref import ImageRef, file_content
from morphotex.progress import Progress

#: Computes something of one image. It has no side effects and can be pickled, as it may run elsewhere.
Step = Callable[[OpenImage], Any]

#: Few images may be large ones, which must not all wait for one worker.
_BATCH, _LEAST_BATCHES = 8, 16
_FLUSH_BYTES, _FLUSH_ENTRIES = 2**24, 512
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


@dataclass(frozen=True)
class Extractor:
    """The means to compute on images, of any data set. Threads may share it."""

    catalog: Catalog = field(default_factory=Catalog)
    cache: Cache = field(default_factory=Cache)
    executor: Executor = field(default_factory=Threads)
    progress: Progress = field(default_factory=Progress)
    memory: MemoryCache = field(default_factory=lambda: MemoryCache(_MEMORY_BYTES))
    #: Images with their files' bytes in place of paths, by key, for a worker that cannot read this disk.
    shipped: Mapping[str, ImageRef] = field(default_factory=dict, repr=False)

    def pipeline(self, dataset: Dataset, recipe: Recipe) -> ImagePipeline:
        return ImagePipeline(recipe, self.catalog, dataset.decoding, masks=dataset.has_masks)

    def extract(self, dataset: Dataset, recipe: Recipe) -> Features:
        """Return the features of every sample: what the recipe's descriptors give, and any table."""
        features = self._described(dataset.images, recipe)
        if dataset.has_cases:
            features = features.by_case([len(sample.members) for sample in dataset.samples])
        return replace(features, covariates=dataset.covariates)

    def _described(self, dataset: Dataset, recipe: Recipe) -> Features:
        pipeline, table, images = self.pipeline(dataset, recipe), dataset.table, dataset.images_key
        keyed = [(pipeline.cache_key(descriptor), descriptor) for descriptor in pipeline.descriptors.values()]
        with self.memory.computing(images):
            outputs = {key: self.memory.get((images, key)) for key, _ in keyed}
            if absent := {key: descriptor for key, descriptor in keyed if outputs[key] is None}:
                outputs |= {key: _room_for(descriptor, len(dataset)) for key, descriptor in absent.items()}
                steps = {key: partial(describing, descriptor) for key, descriptor in absent.items()}
                for row, key, array in self.each(
                    "Describing images", dataset, pipeline, steps, range(len(dataset))
                ):
                    outputs[key][row] = array
                self.memory.update({(images, key): output for key, output in outputs.items()})
        blocks = [outputs[key] for key, _ in keyed] + ([table.values] if table else [])
        return Features(blocks, np.arange(len(dataset)), pipeline.descriptors, table.columns if table else ())

    def each(
        self,
        label: str,
        dataset: Dataset,
        pipeline: ImagePipeline,
        steps: Mapping[str, Step],
        rows: Iterable[int],
    ) -> Iterator[tuple[int, str, Any]]:
        """Yield (row, key, value) for the ``steps`` by their cache keys, in any order.

        After everything else has been yielded, `UnusableImagesError` reports the images that failed.
        """
        alike: dict[str, list[int]] = {}
        for row in rows:
            alike.setdefault(dataset.samples[row].image.key, []).append(int(row))
        absent = {image: list(steps) for image in alike}
        for key in steps:
            for image, value in self.cache.get(key, list(alike)):
                absent[image].remove(key)
                yield from ((row, key, value) for row in alike[image])
        jobs = {image: (self.ref(dataset, alike[image][0]), keys) for image, keys in absent.items() if keys}
        causes: dict[int, str] = {}
        for image, values in self._computed(label, pipeline, steps, jobs) if jobs else ():
            if isinstance(values, str):
                causes |= dict.fromkeys(alike[image], values)
            else:
                yield from ((row, key, value) for key, value in values.items() for row in alike[image])
        if causes:
            raise UnusableImagesError(causes, dataset.ids)

    def ref(self, dataset: Dataset, row: int) -> ImageRef:
        """Return a sample's image as this process can read it."""
        ref = dataset.samples[row].image
        return self.shipped.get(ref.key, ref)

    def for_worker(self, dataset: Dataset, *, with_images: bool) -> Self:
        """Return the extractor for a worker process. It holds the features computed so far."""
        extractor = replace(self, executor=Threads(1), progress=Progress())
        if self.executor.shares_disk:
            return extractor
        refs = (sample.image for sample in dataset.images.samples if with_images and sample.path)
        files = dict[Any, bytes]()
        return replace(extractor, cache=ScratchCache(), shipped={r.key: _with_bytes(r, files) for r in refs})

    def _computed(
        self,
        label: str,
        pipeline: ImagePipeline,
        steps: Mapping[str, Step],
        jobs: dict[str, tuple[ImageRef, list[str]]],
    ) -> Iterator[tuple[str, dict[str, Any] | str]]:
        """Yield each image's values by key, or why it failed, and put the values in the cache."""
        sent = (
            (ref if self.executor.shares_disk else _with_bytes(ref, {}), keys) for ref, keys in jobs.values()
        )
        done = self.executor.map(
            partial(_run_batch, pipeline, steps),
            batches(sent, max(min(len(jobs) // _LEAST_BATCHES, _BATCH), 1)),
        )
        unsaved, unsaved_bytes = list[tuple[str, str, Any]](), 0
        try:
            with self.progress.step(label, len(jobs)) as advance:
                for image, values in zip(jobs, (values for batch in done for values in batch), strict=True):
                    advance(1)
                    yield image, values
                    if not isinstance(values, str):
                        unsaved += [(key, image, value) for key, value in values.items()]
                        unsaved_bytes += size_of(list(values.values()))
                    if unsaved_bytes > _FLUSH_BYTES or len(unsaved) >= _FLUSH_ENTRIES:
                        self.cache.put(unsaved)
                        unsaved, unsaved_bytes = [], 0
        finally:
            self.cache.put(unsaved)


def _room_for(descriptor: Descriptor, count: int) -> np.ndarray:
    if isinstance(descriptor, LearnedDescriptor):
        return np.empty(count, dtype=object)
    return np.empty((count, len(descriptor.columns())), dtype=np.float32)


def _with_bytes(ref: ImageRef, files: dict[Any, bytes]) -> ImageRef:
    """Read an image's files, unless ``files`` has them. A failure is left for whoever opens it to report."""
    for file, digest in (*ref.image_files(), *ref.masks()):
        if file not in files:
            with suppress(ImageError):
                files[file] = file_content(file, digest)
    others = tuple(files.get(file, file) for file in ref.other_masks)
    image, mask = files.get(ref.image, ref.image), files.get(ref.mask, ref.mask)
    own = tuple((files.get(file, file), digest) for file, digest in ref.files)
    return replace(ref, image=image, mask=mask, other_masks=others, files=own)


def _run_batch(
    pipeline: ImagePipeline, steps: Mapping[str, Step], batch: list[tuple[ImageRef, list[str]]]
) -> list[dict[str, Any] | str]:
    answers: list[dict[str, Any] | str] = []
    for ref, keys in batch:
        try:
            with ref.room(segmenting=pipeline.segmenter is not None):
                answers.append(_run_steps(OpenImage(ref, pipeline), steps, keys))
        except ImageError as error:
            answers.append(str(error))
    return answers


def _run_steps(image: OpenImage, steps: Mapping[str, Step], keys: list[str]) -> dict[str, Any]:
    """The image is freed when this returns, before the next is opened."""
    return {key: steps[key](image) for key in keys}
