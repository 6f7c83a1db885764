"""Masks, overlays and measurements of images that have no labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import pandas as pd

from morphotex.config.settings import Settings
from morphotex.data.findings import Finding
from morphotex.descriptors.nuclei import Nuclei
from morphotex.errors import ConfigError, ImageError, InputError
from morphotex.executors.local import thread_map
from morphotex.extraction.mask_checks import doubt_finding
from morphotex.extraction.pipeline import ImagePipeline, OpenImage, PinnedModel
from morphotex.io.image_ref import Decoding, ImageRef
from morphotex.io.images import scaling_of
from morphotex.io.masks import encode_mask
from morphotex.learners.nucleus_rules import MEASUREMENTS, NOT_ASSESSABLE, NucleusRules
from morphotex.progress import Progress
from morphotex.segmentation.inventory import FIELDS, inventory
from morphotex.segmentation.overlay import overlay
from morphotex.segmentation.trained import TrainedSegmenter
from morphotex.workflows._picture_names import picture_files
from morphotex.workflows.outputs import Outputs
from morphotex.workflows.reading import read, settings_for
from morphotex.workflows.workspace import Location, Workspace

Record = dict[str, Any]

_USED = ("preprocess", "segment", "classifier", "data", "compute", "experiment", "seed")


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
    """Segment an image or a folder; write ``masks/``, ``overlays/``, ``images.csv`` and ``objects.csv``.

    Parameters
    ----------
    overrides
        Such as ``"segment=otsu"``; the default is ``segment=kmeans``. ``"classifier=nucleus_rules"`` adds
        each image's verdict.
    options
        The data options of the command line. With ``masks``, those files are not taken for images.
    """
    place, root, folder = Workspace(workspace), Path(path), Path(out)
    if folder.is_file() or (root.is_dir() and folder.resolve().is_relative_to(root.resolve())):
        raise InputError(f"--out '{out}' is a file or lies among the images. Give a folder outside '{path}'.")
    settings = _settings(place, root, overrides)
    rules = None
    if (stage := settings.recipe.stage("classifier")) and stage.name == "nucleus_rules":
        rules = place.catalog.build("classifier", stage)
    files, findings = _files(place, settings, root, options)
    workers = settings.compute.params.get("workers")
    decoding = Decoding(scaling_of(files.values(), workers))
    pipeline = ImagePipeline(settings.recipe.only(["preprocess", "segment"]), place.catalog, decoding)
    if isinstance(pipeline.segmenter, TrainedSegmenter | PinnedModel | None):
        raise ConfigError(
            "`segment` needs a segmenter that learns nothing, such as segment=kmeans. "
            "Train the others with task=segment and --masks, and apply them with `morphotex predict`."
        )

    masks, overlays = (picture_files(Path(f"{kind}s"), files, kind) for kind in ("mask", "overlay"))
    outputs = Outputs(place, files.values())
    outputs.check(folder / "objects.csv", folder / "images.csv", *map(folder.joinpath, masks + overlays))
    jobs = list(zip(files, masks, overlays, strict=True))
    work, images, objects = _Work(pipeline, rules, files, folder, outputs), [], []
    with (progress or Progress()).step("Segmenting", len(jobs)) as advance:
        for summary, records in thread_map(work, jobs, workers):
            images.append(summary)
            objects.extend(records)
            advance(1)
    if all(image["status"] == "error" for image in images):
        raise InputError(f"No image could be segmented. '{images[0]['sample']}': {images[0]['message']}")
    flagged = doubt_finding({i["sample"]: i["message"] for i in images if i["status"] != "error"})
    done = Segmented(
        pd.DataFrame(images).convert_dtypes(),
        pd.DataFrame(objects, columns=["sample", *FIELDS]),
        (*findings, flagged) if flagged else findings,
    )
    outputs.write_table(folder / "objects.csv", done.objects)
    outputs.write_table(folder / "images.csv", done.images)
    return done


def _settings(place: Workspace, root: Path, overrides: Sequence[str]) -> Settings:
    chosen = any(text.startswith(("segment=", "experiment=")) for text in overrides)
    settings, *others = settings_for(place, root, overrides if chosen else ["segment=kmeans", *overrides])
    if others:
        raise ConfigError("`segment` writes one set of masks, so it cannot sweep. Give one value each.")
    if idle := [group for group in settings.stated if group not in _USED]:
        raise ConfigError(f"'{idle[0]}' plays no part in `segment`. Remove that override.")
    if "classifier" in settings.stated and settings.recipe.chain("classifier")[0].name != "nucleus_rules":
        raise ConfigError("Only classifier=nucleus_rules works with no labels. Use `train` for the others.")
    return settings


def _files(
    place: Workspace, settings: Settings, root: Path, options: dict[str, Any]
) -> tuple[dict[str, Path], tuple[Finding, ...]]:
    if root.is_file():
        return {root.name: root}, ()
    dataset = read(place, settings, root, options, labelled=False)
    return {sample.id: sample.path for sample in dataset.samples if sample.path}, dataset.findings


@dataclass(frozen=True)
class _Work:
    pipeline: ImagePipeline
    rules: NucleusRules | None
    files: dict[str, Path]
    folder: Path
    outputs: Outputs

    def __call__(self, job: tuple[str, Path, Path]) -> tuple[Record, list[Record]]:
        name, mask_file, overlay_file = job
        try:
            opened = OpenImage(ImageRef(self.files[name]), self.pipeline)
            image, found, message = opened.pixels, opened.found(), opened.mask_doubt()
        except ImageError as error:
            return {"sample": name, "status": "error", "message": str(error)}, []
        found = replace(found, array=opened.segmented().mask_in_source(found.array))
        mask, nuclear = found.array, found.shows_cells
        picture = cv2.imencode(".png", overlay(image, mask)[..., ::-1])[1].tobytes()
        self.outputs.write(self.folder / mask_file, encode_mask(found))
        self.outputs.write(self.folder / overlay_file, picture)

        records = [{"sample": name} | record for record in inventory(image, mask, nuclear)]
        nuclei = sum(record["kind"] == "nucleus" for record in records)
        summary: Record = {"sample": name, "status": "implausible" if message else "ok", "message": message}
        summary |= {"objects": len(records) - nuclei} | ({"nuclei": nuclei} if nuclear else {})
        if self.rules:
            measured = Nuclei().describe(image, mask)
            summary |= self.rules.verdicts([measured])[0]._asdict()
            if message:
                summary |= {"verdict": NOT_ASSESSABLE, "reason": "the segmentation is implausible"}
            summary |= dict(zip(MEASUREMENTS[1:], measured[1:].tolist(), strict=True))
        return summary | {"mask": mask_file.as_posix(), "overlay": overlay_file.as_posix()}, records
