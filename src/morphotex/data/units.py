"""Give a data set its units, and say what they were taken to be."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.omissions import leave_out_failed
from morphotex.data.options import DataOptions
from morphotex.errors import ImageError, InputError, abridge
from morphotex.executors.local import thread_map
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.images import may_have_units
from morphotex.io.units import Measures, choose_decoding

_TREATMENT = {
    "CT": "CT, in Hounsfield units",
    "MR": "MR, so each is normalised to z-scores",
    "PT": "PET, in its own units",
    "": "of no known modality, so they keep their values",
}


def measures_of(ref: ImageRef) -> Measures | None:
    """Decode an image only if it can have units. One that fails is left for whoever opens it to report."""
    if isinstance(ref.image, Path) and not ref.files and not may_have_units(ref.image):
        return Measures()
    try:
        return Measures.of(replace(ref, mask=None, region=None).open(Decoding())[0])
    except ImageError:
        return None


def decoding_of(
    named: Iterable[tuple[str, ImageRef]], options: DataOptions, workers: int | None = None
) -> Decoding:
    """Return the one decoding of some images, or refuse those that do not fit it."""
    refs = dict(named)
    measured = zip(refs, thread_map(measures_of, refs.values(), workers), strict=True)
    read = {name: measures for name, measures in measured if measures}
    decoding, causes = _chosen([*read.values()], [*read], options)
    if causes:
        more = f" and {len(causes) - 1} more" if len(causes) > 1 else ""
        raise InputError(f"'{[*read][min(causes)]}'{more} cannot be used. {causes[min(causes)]}")
    return decoding


def with_units(dataset: Dataset, measures: Sequence[Measures]) -> Dataset:
    """Choose the units of a data set's images, and leave out those that do not fit."""
    decoding, causes = _chosen(measures, [f"{dataset.name}/{name}" for name in dataset.ids], dataset.options)
    fitting = leave_out_failed(dataset, causes)
    return fitting.read_as(decoding).noting(units_finding(decoding, dataset.options))


def units_finding(decoding: Decoding, options: DataOptions) -> Finding | None:
    said = []
    if decoding.channels:
        said.append(
            f"The channels are {abridge(decoding.channels, 12)}; each has one scaling for all images."
        )
    elif (decoding.shape or decoding.modality) and not options.modality:
        said.append(
            f"The images are taken to be {_TREATMENT[decoding.modality]}. "
            "If that is wrong, set data.modality to CT, MR, PT or none."
        )
    if decoding.spacing:
        usual = " x ".join(f"{step:.3g}" for step in decoding.spacing[::-1])
        resampled = "; as it differs between files, they are resampled" if decoding.spacing_varies else ""
        said.append(f"Sizes are in millimetres. The usual spacing is {usual} mm{resampled}.")
    return Finding("units", " ".join(said)) if said else None


def _chosen(
    measures: Sequence[Measures], names: Sequence[str], options: DataOptions
) -> tuple[Decoding, dict[int, str]]:
    return choose_decoding(
        measures, names, "" if options.modality == "none" else options.modality, options.window
    )
