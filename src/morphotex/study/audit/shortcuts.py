"""Ways to tell the classes apart that have nothing to do with the subject."""

import shlex
from collections.abc import Iterator

import cv2
import numpy as np

from morphotex.data.dataset import Dataset, Finding
from morphotex.filters.geometry import resized
from morphotex.learners.balance import even_sample
from morphotex.model.features import FeatureStore
from morphotex.model.glances import Glances
from morphotex.model.recipe import Recipe, Stage, chain_name
from morphotex.pixels import to_bytes, to_rgb
from morphotex.study.audit.edges import Edges, Signal, Views, edge_signal, quiet_crops
from morphotex.study.audit.memory import remembered
from morphotex.study.audit.probes import Questions, accuracy, lookup_accuracy
from morphotex.study.audit.rows import column_findings
from morphotex.study.audit.sight import alters_sight, seen_glances

_ROWS_A_CLASS, _MOST_ROWS = 80, 800
_LEAST_GROUPS = 5
_NEARLY_ALWAYS = 0.9
_PANEL, _GUTTER = 256, 6


def shortcuts(store: FeatureStore, recipe: Recipe) -> Iterator[Finding]:
    """Report what gives the class away in the samples as ``recipe`` sees them, and in their files."""
    rows = _probed_rows(store.dataset, recipe.seed)
    if not len(rows):
        return
    yield from _telling_columns(store.dataset)
    if store.dataset.table:
        yield from column_findings(store, recipe)
        return

    def probe() -> list[tuple[str, str, tuple[str, ...], str]]:
        plain = Glances.of_samples(store, rows)
        found = (
            _edge_finding(store, recipe, rows, plain),
            _file_finding(store.dataset, recipe.seed, rows, plain.records),
        )
        return [(each.kind, each.message, each.files, (each.picture or b"").hex()) for each in found if each]

    seeing = recipe.only(("preprocess", "segment", "descriptor"))
    for kind, message, files, picture in remembered(store, "shortcuts", seeing, probe):
        yield Finding(kind, message, tuple(files), bytes.fromhex(picture) or None)


def _probed_rows(dataset: Dataset, seed: int) -> np.ndarray:
    """Return some rows of each class that is large enough to probe; none if there are not two such."""
    labels, groups = dataset.labels, dataset.groups
    large = [name for name in dataset.classes if len(set(groups[labels == name])) >= _LEAST_GROUPS]
    rows = np.flatnonzero(np.isin(labels, large))
    if len(large) < 2:
        return rows[:0]
    y = np.unique(labels[rows], return_inverse=True)[1]
    return rows[even_sample(y, min(_ROWS_A_CLASS * len(large), _MOST_ROWS), seed)]


def _asked(
    dataset: Dataset, seed: int, rows: np.ndarray, seen: Glances
) -> tuple[Views, Questions, list[str]]:
    rows = np.delete(rows, list(seen.causes))
    labels = dataset.labels[rows]
    return Views.of(seen.readable()), Questions.of(labels, dataset.groups[rows], seed), sorted(set(labels))


def _edge_finding(store: FeatureStore, recipe: Recipe, rows: np.ndarray, plain: Glances) -> Finding | None:
    def in_sight(recipe: Recipe) -> bool:
        seen = seen_glances(store, recipe, rows)
        return len(seen.causes) > len(rows) / 2 or bool(
            edge_signal(*_asked(store.dataset, recipe.seed, rows, seen))
        )

    # Filters and masks only take away, so they are applied only once the plain images show something.
    views, questions, names = _asked(store.dataset, recipe.seed, rows, plain)
    signal = edge_signal(views, questions, names)
    if signal is None or (alters_sight(store, recipe) and not in_sight(recipe)):
        return None
    crops = quiet_crops(views, questions, names)
    crop = next((edges for edges in crops if not in_sight(_cropping(recipe, edges))), None)
    advice = (
        f"Crop them away with: {_crop_overrides(_cropping(recipe, crop))}"
        if crop
        else "No crop removes this. Measure the subject alone with --masks, or image the classes alike."
    )
    typical = _typical(views, signal, questions.y)
    examples = np.delete(rows, list(plain.causes))[typical]
    return Finding(
        "shortcut",
        f"{signal.account} Look there for text, logos, calipers or a backdrop. {advice}",
        (store.dataset.samples[examples[0]].id,),
        _picture(store, examples, signal, crop),
    )


def _cropping(recipe: Recipe, edges: Edges) -> Recipe:
    """Return the recipe with this crop first, in place of any that it had."""
    shares = {edge: share for edge, share in edges._asdict().items() if share}
    crop = Stage(
        name="crop", params={"margin": edges.top} if len(set(edges)) == 1 else {"margin": 0} | shares
    )
    return recipe.with_chain(
        "preprocess", [crop, *(s for s in recipe.chain("preprocess") if s.name != "crop")]
    )


def _crop_overrides(recipe: Recipe) -> str:
    chain = recipe.chain("preprocess")
    prefix = "preprocess." if len(chain) == 1 else "preprocess.crop."
    shares = (f"{prefix}{edge}={share}" for edge, share in chain[0].params.items())
    return shlex.join([f"preprocess={chain_name(chain)}", *shares])


def _typical(views: Views, signal: Signal, y: np.ndarray) -> list[int]:
    """Return an image of the signal's class and one of the rest, each typical where the signal is."""
    chosen = []
    for members in (np.flatnonzero(y == signal.label), np.flatnonzero(y != signal.label)):
        own = views.greys[members]
        chosen.append(
            members[(np.square(own - own.mean(axis=0)) * signal.places**4).sum(axis=(1, 2)).argmin()]
        )
    return chosen


def _picture(store: FeatureStore, examples: np.ndarray, signal: Signal, crop: Edges | None) -> bytes:
    """Draw the two examples, and then the first with the signal in red and the advised crop in green."""
    images = (store.source(row).open(store.dataset.decoding)[0] for row in examples)
    first, second = (to_rgb(to_bytes(resized(image, _PANEL, _PANEL))) for image in images)
    strength = np.clip(2.5 * signal.places - 1, 0, 1).astype(np.float32)
    cover = cv2.dilate(resized(strength, _PANEL, _PANEL), np.ones((5, 5), np.uint8))[..., None] * 0.8
    marked = to_bytes(0.6 * first * (1 - cover) + cover * (255, 0, 0))
    if crop:
        top, left, bottom, right = (round(share * _PANEL) for share in crop)
        cv2.rectangle(marked, (left, top), (_PANEL - 1 - right, _PANEL - 1 - bottom), (0, 230, 0), 2)
    gutter = np.full((_PANEL, _GUTTER, 3), 255, np.uint8)
    return cv2.imencode(".png", np.hstack([first, gutter, second, gutter, marked])[..., ::-1])[1].tobytes()


def _file_finding(dataset: Dataset, seed: int, rows: np.ndarray, records: np.ndarray) -> Finding | None:
    """Probe size, format and compression. These can be real, as a cell's size is, so this blocks nothing."""
    samples = [dataset.samples[row] for row in rows]
    if samples[0].region:
        return None
    questions = Questions.of(dataset.labels[rows], dataset.groups[rows], seed)
    formats = np.array([sample.path.suffix.casefold() if sample.path else "" for sample in samples])
    scores = {
        "width and height": accuracy(np.log(np.maximum(records["shape"], 1)), questions),
        "format": lookup_accuracy(formats, questions.y),
        "being grey or in colour": lookup_accuracy(records["kind"] == 0, questions.y),
    }
    aspect = max(scores, key=scores.__getitem__)
    message = (
        f"The files' {aspect} alone predicts the class ({scores[aspect]:.0%}). If the classes come from "
        "different instruments or sources, the model may learn that instead of the subject."
    )
    return Finding("metadata", message) if questions.is_strong(scores[aspect]) else None


def _telling_columns(dataset: Dataset) -> Iterator[Finding]:
    y = np.unique(dataset.labels, return_inverse=True)[1]
    for name in dict.fromkeys(name for sample in dataset.samples for name in sample.extras):
        values = np.array([sample.extras.get(name, "") for sample in dataset.samples])
        if (score := lookup_accuracy(values, y)) >= _NEARLY_ALWAYS:
            yield Finding(
                "metadata",
                f"The label table's column '{name}' predicts the class ({score:.0%}). If it is a site, "
                "instrument or date, the model may learn that instead of the subject.",
            )
