"""Does the way in which the files were saved give the class away?"""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from morphotex.audit.baselines import CLEAR_GAP, Division, Problem, accuracy, division
from morphotex.config.recipe import Recipe, Stage, chain_name
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.sample import Sample
from morphotex.errors import ImageError
from morphotex.extraction.summaries import Summaries
from morphotex.io.images import Storage, read_file, storage
from morphotex.io.units import Measures

#: A subject's size can decide its crop's. Among more sizes than this, the gap in their shares must be wider.
_FEW_SIZES, _FIXED_SIZE_GAP = 8, 0.8
_ALIKE = (
    "The model can read that instead of the subject, and converting these copies leaves its traces. "
    "Export every class from the originals in the same way, or add images of each class from each source."
)
_RESAMPLED = (
    "Resampling leaves its traces in the texture, so the model can read the protocol instead of the subject. "
    "Add images of each class from each protocol."
)
_GREY = "The model can read that instead of the subject. Make every image grey with: "


def file_findings(dataset: Dataset, recipe: Recipe, rows: np.ndarray, seen: Summaries) -> Iterator[Finding]:
    """Test the format, compression, depth, size, spacing and colour of the ``rows`` that were ``seen``."""
    rows, records, measures = np.delete(rows, list(seen.causes)), seen.readable(), seen.readable_measures()
    samples, labels = [dataset.samples[row] for row in rows], dataset.labels[rows]
    problem, names = Problem.of(labels, dataset.groups[rows], recipe.seed), np.unique(labels)
    formats, modes, compressions = zip(*map(_storage, samples), strict=True)
    depths = ["more than 8 bits" if any(each.ranges) else "8 bits" for each in measures]
    shapes = [each.shape or shape for each, shape in zip(measures, records["shape"].tolist(), strict=True)]
    unit = "voxels" if dataset.decoding.shape else "pixels"
    sizes = {
        "size": [f"{' x '.join(map(str, shape[::-1]))} {unit}" for shape in shapes],
        "width": [f"{shape[-1]} {unit}" for shape in shapes],
        "longer side": [f"{max(shape)} {unit}" for shape in shapes],
    }
    gap = CLEAR_GAP if len(set(sizes["size"])) <= _FEW_SIZES else _FIXED_SIZE_GAP
    are_whole = not any(sample.region for sample in samples)

    def described(aspects: dict[str, Division | None]) -> str:
        told = (
            f"The files' {name} gives the class away: {d.describe(names)}."
            for name, d in aspects.items()
            if d
        )
        return next(told, "")

    saving: dict[str, ArrayLike] = {"format": formats, "bit depth": depths, "compression": compressions}
    saved = described(
        {name: division(values, problem) for name, values in saving.items()}
        | {name: division(values, problem, gap) for name, values in sizes.items() if are_whole}
    )
    scanned = described({name: division(own, problem) for name, own in _spacings(measures, problem).items()})
    colours = np.where(np.ptp(records["colours"], axis=3).max(axis=(1, 2)) > 1, "colour", "grey")
    coloured = described({"colour": division(colours, problem), "colour mode": division(modes, problem)})
    filters = recipe.chain("preprocess")
    other_sources = "If the classes come from different instruments or sources, the model may learn that."
    if scanned:
        yield Finding("shortcut", f"{scanned} {_RESAMPLED}")
    elif saved:
        yield Finding("shortcut", f"{saved} {_ALIKE}")
    elif coloured and all(stage.name != "grey" for stage in filters):
        override = f"preprocess={chain_name((*filters, Stage(name='grey')))}"
        yield Finding("shortcut", f"{coloured} {_GREY}{shlex.quote(override)}")
    elif coloured:
        yield Finding("metadata", f"{coloured} The recipe makes every image grey. {other_sources}")
    elif are_whole and problem.is_strong(score := accuracy(np.log(np.maximum(shapes, 1)), problem)):
        message = (
            f"The files' width and height alone predict the class ({score:.0%}), as a subject's size can."
        )
        yield Finding("metadata", f"{message} {other_sources}")


def _spacings(measures: Sequence[Measures], problem: Problem) -> dict[str, list[str]]:
    """Say on which side of the best cut each file's pixel and slice spacing lies."""
    if not all(each.spacing for each in measures):
        return {}
    sides, by_axis = {}, np.array([each.spacing for each in measures]).T
    named = {"pixel spacing": by_axis[-1]} | ({"slice spacing": by_axis[0]} if len(by_axis) == 3 else {})
    for name, steps in named.items():
        if np.ptp(steps) > 0.05 * steps.min():
            cut = _best_cut(steps, problem.y)
            sides[name] = [f"{'over' if step > cut else 'under'} {cut:.2g} mm" for step in steps]
    return sides


def _best_cut(steps: np.ndarray, y: np.ndarray) -> float:
    from sklearn.tree import DecisionTreeClassifier  # It is slow to import.

    stump = DecisionTreeClassifier(max_depth=1, class_weight="balanced").fit(np.log(steps)[:, None], y)
    return float(np.exp(stump.tree_.threshold[0]))


def _storage(sample: Sample) -> Storage:
    with suppress(ImageError):
        if sample.path:
            return storage(read_file(sample.path))
    return Storage("")
