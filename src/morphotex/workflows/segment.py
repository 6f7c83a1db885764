"""Masks, outlines and measurements of images that have no labels."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from morphotex.config.overrides import parse_override
from morphotex.config.settings import Settings
from morphotex.data.findings import Finding
from morphotex.data.options import DataOptions
from morphotex.data.units import own_decodings
from morphotex.descriptors.nuclei import Nuclei
from morphotex.errors import ConfigError, ImageError, InputError
from morphotex.executors.local import thread_map
from morphotex.extraction.mask_checks import doubt_finding
from morphotex.extraction.open_image import OpenImage
from morphotex.extraction.pipeline import ImagePipeline, PinnedModel
from morphotex.image import Image, LabelMap
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.masks import encode_mask
from morphotex.io.objects import encode_labels
from morphotex.learners.nucleus_rules import MEASUREMENTS, NOT_ASSESSABLE, NucleusRules
from morphotex.pixels import Region
from morphotex.progress import Progress
from morphotex.segmentation.inventory import Inventory, inventory
from morphotex.segmentation.polygons import ORANGE, outlines
from morphotex.segmentation.trained import TrainedSegmenter
from morphotex.workflows._object_files import object_files, outline_contents
from morphotex.workflows.outputs import Outputs
from morphotex.workflows.reading import data_options, read, settings_for
from morphotex.workflows.workspace import Location, Workspace

Record = dict[str, Any]

_USED = ("preprocess", "segment", "classifier", "data", "compute", "experiment", "seed")
_VOLUME = "It is a volume, and objects are found in pictures. Export a projection, or the slices as images."


@dataclass(frozen=True)
class Segmented:
    """``images`` has a row for each image, with its status; ``objects`` one for each cell and nucleus."""

    images: pd.DataFrame
    objects: pd.DataFrame
    findings: tuple[Finding, ...]


def segment(
    path: Location,
    *overrides: str,
    out: Location,
    workspace: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Segmented:
    """Segment an image or a folder; write masks, outlines, overlays, ``images.csv`` and ``objects.csv``.

    Parameters
    ----------
    overrides
        Such as ``"segment=otsu"``; the default is ``segment=auto``. ``"classifier=nucleus_rules"`` adds
        each image's verdict.
    options
        The data options of the command line. With ``masks``, those files are not taken for images.
        ``channel`` names the one in which to find the nuclei.
    """
    place, root, folder = Workspace(workspace), Path(path), Path(out)
    if folder.is_file() or (root.is_dir() and folder.resolve().is_relative_to(root.resolve())):
        raise InputError(f"--out '{out}' is a file or lies among the images. Give a folder outside '{path}'.")
    settings = _settings(place, root, overrides)
    rules = None
    if (stage := settings.recipe.stage("classifier")) and stage.name == "nucleus_rules":
        rules = place.catalog.build("classifier", stage)
    pipeline = ImagePipeline(settings.recipe.only(["preprocess", "segment"]), place.catalog, Decoding())
    if isinstance(pipeline.segmenter, TrainedSegmenter | PinnedModel | None):
        raise ConfigError(
            "`segment` needs a segmenter that learns nothing, such as segment=auto. "
            "Train the others with --masks and task=segment or task=instances, and apply them with "
            "`morphotex predict`."
        )

    refs, chosen, findings = _images(place, settings, root, options)
    named = object_files(list(refs))
    outputs = Outputs(place, chain.from_iterable(map(_paths, refs.values())))
    outputs.check(
        folder / "objects.csv", folder / "images.csv", *(folder / f for own in named for f in own.values())
    )
    workers = settings.compute.params.get("workers")
    decodings = own_decodings(refs, chosen, workers)
    jobs = list(zip(refs, refs.values(), decodings.values(), named, strict=True))
    work, images, tables = _Work(pipeline, rules, folder, outputs), [], []
    with (progress or Progress()).step("Segmenting", len(jobs)) as advance:
        for summary, table in thread_map(work, jobs, workers):
            images.append(summary)
            tables.append(table)
            advance(1)
    if all(image["status"] == "error" for image in images):
        raise InputError(f"No image could be segmented. '{images[0]['sample']}': {images[0]['message']}")
    flagged = doubt_finding({i["sample"]: i["message"] for i in images if i["status"] != "error"})
    done = Segmented(
        pd.DataFrame(images).convert_dtypes(),
        pd.concat(tables, ignore_index=True),
        (*findings, flagged) if flagged else findings,
    )
    outputs.write_table(folder / "objects.csv", done.objects)
    outputs.write_table(folder / "images.csv", done.images)
    return done


def _settings(place: Workspace, root: Path, texts: Sequence[str]) -> Settings:
    overrides = [parse_override(text) for text in texts]
    if any(override.dimension for override in overrides):
        raise ConfigError("`segment` writes one set of masks, so it cannot sweep. Give one value each.")
    if idle := [override.group for override in overrides if override.group not in _USED]:
        raise ConfigError(f"'{idle[0]}' plays no part in `segment`. Remove that override.")
    keys = {override.key for override in overrides}
    stated = {key.rpartition(".")[2] for key in keys if key.startswith("segment.")}
    if keys & {"segment", "experiment"}:
        preset = ["task=classify"]  # An experiment's rules count, whatever its task.
    else:
        default = "auto" if stated <= place.catalog.entry("segment", "auto").keys() else "kmeans"
        preset = [f"segment={default}", "data=folder"]
    # Of an experiment's segmenters, the first that takes the stated parameters is applied.
    settings = max(
        settings_for(place, root, [*preset, *texts]),
        key=lambda each: all(stated <= stage.params.keys() for stage in each.recipe.chain("segment")),
    )
    if "classifier" in settings.stated and settings.recipe.chain("classifier")[0].name != "nucleus_rules":
        raise ConfigError("Only classifier=nucleus_rules works with no labels. Use `train` for the others.")
    return settings


def _images(
    place: Workspace, settings: Settings, root: Path, options: dict[str, Any]
) -> tuple[dict[str, ImageRef], DataOptions, tuple[Finding, ...]]:
    if root.is_file():
        given = {name: value for name, value in options.items() if value is not None}
        return {root.name: ImageRef(root)}, data_options(settings, given), ()
    dataset = read(place, settings, root, {"volumes": False} | options, labelled=False)
    refs = {sample.id: replace(sample.image, mask=None, region=None) for sample in dataset.images.samples}
    return refs, dataset.options, dataset.findings


def _paths(ref: ImageRef) -> list[Path]:
    return [file for file, _ in ref.image_files() if isinstance(file, Path)]


@dataclass(frozen=True)
class _Work:
    pipeline: ImagePipeline
    rules: NucleusRules | None
    folder: Path
    outputs: Outputs

    def __call__(
        self, job: tuple[str, ImageRef, Decoding, dict[str, Path]]
    ) -> tuple[Record, pd.DataFrame | None]:
        with job[1].room(segmenting=True):
            return self._segmented(*job)

    def _segmented(
        self, name: str, ref: ImageRef, decoding: Decoding, written: dict[str, Path]
    ) -> tuple[Record, pd.DataFrame | None]:
        pipeline = copy(self.pipeline)
        pipeline.decoding = decoding
        try:
            if pipeline.decoding.shape:
                raise ImageError(_VOLUME)
            opened = OpenImage(ref, pipeline)
            segmentation, found, message = opened.segmentation(), opened.found(), opened.mask_doubt()
        except ImageError as error:
            return {"sample": name, "status": "error", "message": str(error)}, None
        image, found = opened.image, replace(found, array=opened.filtered().mask_in_source(found.array))
        instances = opened.filtered().mask_in_source(segmentation.instances)
        del opened  # Its floats are much of a large field's memory.
        listed = inventory(image, found, instances)
        for kind, content in _contents(image, found, listed):
            self.outputs.write(self.folder / written[kind], content)

        summary: Record = {"sample": name, "status": "implausible" if message else "ok", "message": message}
        summary["objects"] = listed.table["object"].nunique()
        if found.shows_cells:
            summary["nuclei"] = listed.table["label"].count()
        if pipeline.decoding.nuclear:
            summary["channel"] = pipeline.decoding.nuclear
        if segmentation.appearance:
            summary |= segmentation.appearance._asdict()
        if self.rules:
            measured = Nuclei().describe(image.array, found.array)
            summary |= self.rules.verdicts([measured])[0]._asdict()
            if message:
                summary |= {"verdict": NOT_ASSESSABLE, "reason": "the segmentation is implausible"}
            summary |= dict(zip(MEASUREMENTS[1:], measured[1:].tolist(), strict=True))
        listed.table.insert(0, "sample", name)
        return summary | {kind: file.as_posix() for kind, file in written.items()}, listed.table


def _contents(image: Image, mask: LabelMap, listed: Inventory) -> Iterator[tuple[str, bytes]]:
    yield "mask", encode_mask(mask)
    yield "labels", encode_labels(listed.labels)
    debris = mask.array == Region.DEBRIS
    drawn = [each._replace(colour=ORANGE) for each in outlines(debris)] if debris.any() else []
    yield from outline_contents(image, listed.outlines, drawn)
