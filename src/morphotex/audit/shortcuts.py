"""Ways to tell the classes apart that have nothing to do with the subject."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile

import cv2
import numpy as np

from morphotex.audit.baselines import Problem
from morphotex.audit.blank_masks import blank_mask_finding
from morphotex.audit.case_sizes import case_size_finding
from morphotex.audit.channels import channel_findings
from morphotex.audit.edges import EDGES, Signal, Thumbnails, edge_signal
from morphotex.audit.files import file_findings
from morphotex.audit.memory import remembered
from morphotex.audit.ranges import divided, explained, halved
from morphotex.audit.rows import column_findings
from morphotex.audit.sites import site_findings
from morphotex.audit.visible_region import summarise_visible
from morphotex.config.recipe import IMAGE_GROUPS, Recipe, Stage, chain_name
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.summaries import Summaries, greys
from morphotex.filters.geometry import resized
from morphotex.learners.balance import even_sample
from morphotex.pixels import to_bytes, to_rgb

_ROWS_PER_CLASS, _MOST_ROWS = 80, 800
_LEAST_GROUPS = 5
_MARGINS = (0.07, 0.13, 0.2, 0.26, 0.32)
#: An advised crop must also hide a signal that is this many times too weak to be reported.
_CROP_CAUTION = 1.6
_PANEL, _GUTTER = 256, 6

#: The share to cut from each named edge.
Crop = dict[str, float]


def shortcuts(
    extractor: Extractor, dataset: Dataset, recipe: Recipe, fold_of: np.ndarray | None = None
) -> Iterator[Finding]:
    """Report what gives the class away in the samples as ``recipe`` sees them, and in their files."""
    yield from explained(site_findings(halves := halved(dataset), recipe.seed, fold_of), dataset)
    if not len(_sampled_rows(halves.images, recipe.seed)):
        return
    if dataset.table or dataset.covariates:
        yield from column_findings(dataset, recipe, extractor.catalog)
    if dataset.table:
        return
    found: list[Finding] = []
    for classes in divided(dataset):
        if all(finding.kind != "shortcut" for finding in found):
            found = list(_image_findings(extractor, classes, recipe)) or found
    yield from explained(found, dataset)


def _image_findings(extractor: Extractor, dataset: Dataset, recipe: Recipe) -> Iterator[Finding]:
    if not len(rows := _sampled_rows(dataset.images, recipe.seed)):
        return
    yield from filter(None, [case_size_finding(dataset, recipe.seed)])
    dataset = dataset.images
    images = LazyImages(extractor, dataset, recipe.only(IMAGE_GROUPS), rows)

    def find() -> list[Finding | None]:
        plain = Summaries.of_samples(extractor, dataset, rows)
        files = file_findings(dataset, recipe, rows, plain)
        channels = channel_findings(
            LazyImages(extractor, dataset, recipe.only(()), np.delete(rows, [*plain.causes]))
        )
        return [_edge_finding(images, plain), *files, *channels, blank_mask_finding(images, plain)]

    question = "shortcuts", dataset.options.omit
    yield from filter(None, remembered(extractor, dataset, images.recipe, question, find))


def _sampled_rows(dataset: Dataset, seed: int) -> np.ndarray:
    """Return some rows of each class that is large enough to test; none if there are not two such."""
    labels, groups = dataset.labels, dataset.groups
    large = [name for name in dataset.target.classes() if len(set(groups[labels == name])) >= _LEAST_GROUPS]
    rows = np.flatnonzero(np.isin(labels, large))
    if len(large) < 2:
        return rows[:0]
    y = np.unique(labels[rows], return_inverse=True)[1]
    return rows[even_sample(y, min(_ROWS_PER_CLASS * len(large), _MOST_ROWS), seed)]


def _signal(
    images: LazyImages, seen: Summaries, caution: float = 1, crop: Crop | None = None
) -> Signal | None:
    rows = np.delete(images.rows, list(seen.causes))
    labels = images.dataset.labels[rows]
    problem = Problem.of(labels, images.dataset.groups[rows], images.recipe.seed)
    thumbnails = Thumbnails.of(seen.readable())
    return edge_signal(
        thumbnails.cropped(crop) if crop else thumbnails, problem, sorted(set(labels)), caution
    )


def _shows_signal(images: LazyImages, caution: float = 1) -> bool:
    seen = Summaries.of(images, summarise_visible)
    return len(seen.causes) > len(images) / 2 or _signal(images, seen, caution) is not None


def _edge_finding(images: LazyImages, plain: Summaries) -> Finding | None:
    is_volume = bool(images.dataset.decoding.shape)
    if is_volume and images.dataset.has_masks:
        return None  # Its picture is framed on the object, so what lies at the edges follows the size.
    # Filters and masks only take away, so they are applied only once the plain images show something.
    if (signal := _signal(images, plain)) is None:
        return None
    recipe = images.recipe
    is_altered = recipe.chain("preprocess") or recipe.chain("segment") or images.dataset.has_masks
    if is_altered and not _shows_signal(images):
        message = (
            f"{signal.description} The recipe hides that part. Marks that go with it, such as calipers, can "
            "lie on the subject too: look at the images, and evaluate on some that have none."
        )
        return Finding("marks", f"In the files as they are: {message}")
    crops = () if is_volume else _likely_crops(images, plain)
    tried = ((crop, replace(images, recipe=_cropping(recipe, crop))) for crop in crops)
    crop = next((crop for crop, cut in tried if not _shows_signal(cut, _CROP_CAUTION)), None)
    advice = (
        f"Crop them away with: {_crop_overrides(_cropping(recipe, crop))}"
        if crop
        else "No crop removes this. Measure the subject alone with --masks, or image the classes alike."
    )
    dataset, rows = images.dataset, np.delete(images.rows, list(plain.causes))
    examples = rows[_typical(greys(plain.readable()), signal, dataset.target[rows].codes())]
    message = f"{signal.description} Look there for text, logos, calipers or a backdrop. {advice}"
    return Finding(
        "shortcut", message, (dataset.ids[examples[0]],), _picture(dataset, examples, signal, crop)
    )


def _likely_crops(images: LazyImages, plain: Summaries) -> Iterator[Crop]:
    """Yield crops, the least first. Trying one reads every image, so the thumbnails say where to begin."""

    def fails(crop: Crop) -> bool:
        return _signal(images, plain, _CROP_CAUTION, crop) is not None

    even = [dict.fromkeys(EDGES, margin) for margin in _MARGINS]
    even = [*dropwhile(fails, even[:-1]), even[-1]]
    least = even[0]
    for spared in ("bottom", "right", "left", "top"):
        if (rest := {edge: share for edge, share in least.items() if edge != spared}) and not fails(rest):
            least = rest
    yield from even if least == even[0] else (least, *even)


def _cropping(recipe: Recipe, crop: Crop) -> Recipe:
    """Return the recipe with this crop first, in place of any that it had."""
    params = {"margin": crop["top"]} if len(crop) == len(EDGES) else {"margin": 0} | crop
    others = (stage for stage in recipe.chain("preprocess") if stage.name != "crop")
    return recipe.with_chain("preprocess", [Stage(name="crop", params=params), *others])


def _crop_overrides(recipe: Recipe) -> str:
    chain, key = recipe.chain("preprocess"), recipe.fixed().override_key
    shares = (
        f"{key('preprocess', chain, chain[0], name)}={share}" for name, share in chain[0].params.items()
    )
    return shlex.join([f"preprocess={chain_name(chain)}", *shares])


def _typical(thumbnails: np.ndarray, signal: Signal, y: np.ndarray) -> list[int]:
    """Return an image of the signal's class and one of the rest, each typical where the signal is."""
    chosen = []
    for members in (np.flatnonzero(y == signal.label), np.flatnonzero(y != signal.label)):
        own = thumbnails[members]
        chosen.append(
            members[(np.square(own - own.mean(axis=0)) * signal.places**4).sum(axis=(1, 2)).argmin()]
        )
    return chosen


def _picture(dataset: Dataset, examples: np.ndarray, signal: Signal, crop: Crop | None) -> bytes:
    """Draw the two examples, and then the first with the signal in red and the advised crop in green."""
    first, second = (to_rgb(to_bytes(resized(dataset.pixels(row), _PANEL, _PANEL))) for row in examples)
    strength = np.clip(2.5 * signal.places - 1, 0, 1).astype(np.float32)
    cover = cv2.dilate(resized(strength, _PANEL, _PANEL), np.ones((5, 5), np.uint8))[..., None] * 0.8
    marked = to_bytes(0.6 * first * (1 - cover) + cover * (255, 0, 0))
    if crop:
        top, left, bottom, right = (round(crop.get(edge, 0) * _PANEL) for edge in EDGES)
        cv2.rectangle(marked, (left, top), (_PANEL - 1 - right, _PANEL - 1 - bottom), (0, 230, 0), 2)
    gutter = np.full((_PANEL, _GUTTER, 3), 255, np.uint8)
    return cv2.imencode(".png", np.hstack([first, gutter, second, gutter, marked])[..., ::-1])[1].tobytes()
