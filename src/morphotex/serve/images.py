"""Answer for uploaded images, each with the memory that its header calls for."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from morphotex.errors import ImageError
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.raster import Header
from morphotex.model.cases import Case
from morphotex.model.model import Model
from morphotex.serve.answers import SpooledAnswers, case_answer, failure, image_answer
from morphotex.serve.cases import takes_table, uploaded_cases
from morphotex.serve.footprint import Footprint, Kind, dummy_image, held_by, measured_part
from morphotex.serve.resources import Resources
from morphotex.serve.samples import Headers, Uploaded, uploaded_samples
from morphotex.serve.uploads import Upload
from morphotex.serve.workers import ALONE

#: Answers for a case, given its images.
_Work = Callable[[Sequence[ImageRef]], None]


class ImageResponder:
    """Making one warms the model, so that no client waits for kernels to load."""

    def __init__(self, model: Model, resources: Resources) -> None:
        self._model, self._resources, self._workers = model, resources, resources.workers
        self._warm()
        self._footprint = self._workers.submit(ALONE, partial(Footprint, model)).result()

    async def answer(self, upload: Upload, answers: SpooledAnswers, *, pictures: bool) -> AsyncIterator[None]:
        """Add the answer for one image, or one case, at each step."""
        model, sort = self._model, partial(uploaded_samples, self._model, upload)
        largest = max((file.size for file in upload.files), default=0)
        samples = (
            await self._workers.run(self._footprint.least + 2 * largest, sort)
            if model.decoding.shape
            else sort()
        )
        # Until its case has its turn, an image is only a name.
        named = [(sample.name, ImageRef(b"")) for sample in samples]
        sample_of = {id(ref): sample for (_, ref), sample in zip(named, samples, strict=True)}
        gather = partial(uploaded_cases, model, named, upload, self._resources)
        within_memory = self._volumes_within_memory if model.decoding.shape else self._within_memory

        def add(case: Case, refs: Sequence[ImageRef]) -> None:
            images = [(name, ref) for (name, _), ref in zip(case.images, refs, strict=True)]
            answers.add(case_answer(model, case._replace(images=images), picture=pictures))

        for case in await self._workers.run(ALONE, gather) if upload.labels else gather():
            own = [sample_of[id(ref)] for _, ref in case.images]
            if excess := await within_memory(own, partial(add, case)):
                answers.add(failure(case.name, excess))
            yield

    async def check(self) -> None:
        """Answer for a dummy image, or raise."""
        await self._workers.run(ALONE if takes_table(self._model) else self._footprint.least, self._warm)

    def _warm(self) -> None:
        if takes_table(self._model):
            self._resources.table_reader.wait()
        image_answer(self._model, "", dummy_image(self._model, 96**2, Kind()), picture=True)

    async def _within_memory(self, samples: list[Uploaded], work: _Work) -> str | None:
        """Do a case's work, an image at a time, once its memory is free, or return why it never will be."""
        footprint, workers, memory = self._footprint, self._workers, partial(self._memory, samples)

        def work_if_small() -> Headers | None:
            if footprint.of(*(headers := self._largest(samples))) > footprint.least:
                return headers
            work(_read(samples))
            return None

        if not (headers := await workers.run(memory(footprint.least), work_if_small)):
            return None
        image, mask = headers
        if footprint.next_size(image, workers.largest_job):
            await workers.run(ALONE, partial(footprint.tighten, image, workers.largest_job))
        if (needed := memory(footprint.of(image, mask))) > workers.largest_job:
            return self._too_large(headers, needed)
        await workers.run(needed, lambda: work(_read(samples)))
        return None

    async def _volumes_within_memory(self, samples: list[Uploaded], work: _Work) -> str | None:
        """Likewise. What a volume takes once it is decoded depends on its object, which no header tells."""
        footprint, workers, memory = self._footprint, self._workers, partial(self._memory, samples)
        headers = await workers.run(memory(footprint.least), partial(self._largest, samples))
        held, room = held_by(headers[0]), footprint.to_decode(*headers) + footprint.least

        def work_if_small() -> Header | None:
            refs, parts = _read(samples), [Header(0, 0, 0)]
            for ref in refs:
                with suppress(ImageError):  # The answer reports it.
                    ref = _decoded(ref, self._model.decoding)
                    parts.append(measured_part(ref, self._model.decoding))
            if held + footprint.to_answer(part := max(parts, key=footprint.to_answer)) > room:
                return part
            work(refs if refs[1:] else [ref])
            return None

        if (needed := memory(room)) <= workers.largest_job:
            if not (part := await workers.run(needed, work_if_small)):
                return None
            if memory(held + footprint.to_answer(part)) > workers.largest_job:
                await workers.run(ALONE, partial(footprint.tighten, part, workers.largest_job))
            needed = memory(max(room, held + footprint.to_answer(part)))
        if needed > workers.largest_job:
            return self._too_large(headers, needed)
        await workers.run(needed, lambda: work(_read(samples)))
        return None

    def _largest(self, samples: Sequence[Uploaded]) -> Headers:
        return max((sample.headers() for sample in samples), key=lambda each: self._footprint.of(*each))

    def _memory(self, samples: Sequence[Uploaded], for_one: int) -> int:
        """Add the files' bytes, which a decoder may copy twice, and the features that are kept."""
        sizes = [sample.size for sample in samples]
        return sum(sizes) + max(for_one, 2 * max(sizes)) + self._footprint.features * (len(samples) - 1)

    def _too_large(self, headers: Headers, needed: int) -> str:
        (image, mask), workers = headers, self._workers
        enough = self._resources.taken + workers.memory + needed - workers.largest_job
        unit = f"x {image.slices} voxels" if image.slices > 1 else "pixels"
        return (
            f"The image is {image.columns} x {image.rows} {unit}. This model may need "
            f"{needed / 1e6:.0f} MB for it{' and its mask' if mask else ''}, and the service can give "
            f"{workers.largest_job / 1e6:.0f} MB. Send it smaller, or serve with "
            f"--memory-mb {round(enough / 1e6 + 100, -2):.0f}."
        )


def _read(samples: Sequence[Uploaded]) -> list[ImageRef]:
    return [sample.read() for sample in samples]


def _decoded(ref: ImageRef, decoding: Decoding) -> ImageRef:
    """Return a volume as its files hold it, so that the model and the picture need not decode it again."""
    as_stored = Decoding(roi=decoding.roi, axes=decoding.axes, shape=decoding.shape)
    return ImageRef(*replace(ref, region=None).open(as_stored), ref.region)
