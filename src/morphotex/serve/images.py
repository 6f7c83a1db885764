"""Answer for uploaded images, each with the memory that its header calls for."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from morphotex.errors import ImageError, InputError
from morphotex.io.image_ref import ImageRef
from morphotex.io.images import read_header
from morphotex.io.raster import Header
from morphotex.model.cases import Case
from morphotex.model.model import Model
from morphotex.pixels import Box
from morphotex.serve.answers import SpooledAnswers, case_answer, failure, image_answer
from morphotex.serve.cases import takes_table, uploaded_cases
from morphotex.serve.footprint import Footprint, Kind, dummy_image
from morphotex.serve.resources import Resources
from morphotex.serve.uploads import JSON, Part, Upload
from morphotex.serve.workers import ALONE

_Headers = tuple[Header, Header | None]


class _Sample(NamedTuple):
    image: Part
    mask: Part | None
    region: Box | None

    @property
    def size(self) -> int:
        return self.image.size + (self.mask.size if self.mask else 0)

    def headers(self) -> _Headers:
        return _header(self.image), _header(self.mask) if self.mask else None

    def read(self) -> ImageRef:
        return ImageRef(self.image.read(), self.mask.read() if self.mask else None, self.region)


class ImageResponder:
    """Making one warms the model, so that no client waits for kernels to load."""

    def __init__(self, model: Model, resources: Resources) -> None:
        self._model, self._resources, self._workers = model, resources, resources.workers
        self._warm()
        self._footprint = self._workers.submit(ALONE, partial(Footprint, model)).result()

    async def answer(self, upload: Upload, answers: SpooledAnswers, *, pictures: bool) -> AsyncIterator[None]:
        """Add the answer for one image, or one case, at each step."""
        model, samples = self._model, _samples(upload)
        samples = samples if "mask" in model.needs else [sample._replace(mask=None) for sample in samples]
        # Until its case has its turn, an image is only a name.
        named = [(sample.image.name, ImageRef(b"")) for sample in samples]
        sample_of = {id(ref): sample for (_, ref), sample in zip(named, samples, strict=True)}
        gather = partial(uploaded_cases, model, named, upload, self._resources)

        def add(case: Case) -> None:
            images = [(name, sample_of[id(ref)].read()) for name, ref in case.images]
            answers.add(case_answer(model, case._replace(images=images), picture=pictures))

        for case in await self._workers.run(ALONE, gather) if upload.labels else gather():
            own = [sample_of[id(ref)] for _, ref in case.images]
            if excess := await self._within_memory(own, partial(add, case)):
                answers.add(failure(case.name, excess))
            yield

    async def check(self) -> None:
        """Answer for a dummy image, or raise."""
        await self._workers.run(ALONE if takes_table(self._model) else self._footprint.least, self._warm)

    def _warm(self) -> None:
        if takes_table(self._model):
            self._resources.table_reader.wait()
        image_answer(self._model, "", dummy_image(self._model, 96, Kind()), picture=True)

    async def _within_memory(self, samples: list[_Sample], work: Callable[[], None]) -> str | None:
        """Do a case's work, an image at a time, once its memory is free, or return why it never will be."""
        footprint, workers, sizes = self._footprint, self._workers, [sample.size for sample in samples]

        def memory(for_one: int) -> int:
            """Add the files' bytes, which a decoder may copy twice, and the features that are kept."""
            return sum(sizes) + max(for_one, 2 * max(sizes)) + footprint.features * (len(samples) - 1)

        def work_if_small() -> _Headers | None:
            headers = max((sample.headers() for sample in samples), key=lambda each: footprint.of(*each))
            if footprint.of(*headers) > footprint.least:
                return headers
            work()
            return None

        if not (headers := await workers.run(memory(footprint.least), work_if_small)):
            return None
        image, mask = headers
        if footprint.next_size(image, workers.largest_job):
            await workers.run(ALONE, partial(footprint.tighten, image, workers.largest_job))
        if (needed := memory(footprint.of(image, mask))) <= workers.largest_job:
            await workers.run(needed, work)
            return None
        enough = self._resources.taken + workers.memory + needed - workers.largest_job
        return (
            f"The image is {image.columns} x {image.rows} pixels. This model may need "
            f"{needed / 1e6:.0f} MB for it{' and its mask' if mask else ''}, and the service can give "
            f"{workers.largest_job / 1e6:.0f} MB. Send it smaller, or serve with "
            f"--memory-mb {round(enough / 1e6 + 100, -2):.0f}."
        )


def _header(file: Part) -> Header:
    with suppress(ImageError):  # Decoding stops at the same fault, and reports it.
        return read_header(file.read())
    return Header(0, 0, 0)


def _samples(upload: Upload) -> list[_Sample]:
    files, masks, regions = upload.files, upload.masks, list(map(_box, upload.regions))
    if upload.media_type == JSON or not files:
        raise InputError("This model takes images: one as the request's body, or several as multipart files.")
    for kind, given in (("mask", masks), ("region", regions)):
        if given and len(given) != len(files):
            raise InputError(f"There are {len(files)} images and {len(given)} {kind}s. Give one for each.")
    return [_Sample(*each) for each in zip_longest(files, masks, regions)]


def _box(text: str) -> Box:
    try:
        top, left, bottom, right = map(int, text.split(","))
    except ValueError:
        raise InputError(
            f"A region is four whole numbers, top,left,bottom,right, not '{text[:40]}'."
        ) from None
    return top, left, bottom, right
