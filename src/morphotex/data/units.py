"""Give a data set its units, and say what they were taken to be."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from morphotex.channels import channel_colours
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.omissions import leave_out_failed
from morphotex.data.options import DataOptions
from morphotex.errors import ConfigError, ImageError, InputError, abridge
from morphotex.executors.local import thread_map
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.images import may_have_units
from morphotex.io.tiff_stacks import MOST_UNSTATED_CHANNELS
from morphotex.io.units import Measures, choose_decoding

_TREATMENT = {
    "CT": "CT, in Hounsfield units",
    "MR": "MR, so each is normalised to z-scores",
    "PT": "PET, in its own units",
    "": "of no known modality, so they keep their values",
}


def measures_of(ref: ImageRef, axes: str | None = None) -> Measures | None:
    """Decode an image only if it can have units. One that fails is left for whoever opens it to report."""
    if isinstance(ref.image, Path) and not ref.files and not may_have_units(ref.image):
        return Measures()
    try:
        with ref.room():
            return Measures.of(replace(ref, mask=None, region=None).open(Decoding(axes=axes or ""))[0])
    except ImageError:
        return None


def decoding_of(
    named: Iterable[tuple[str, ImageRef]], options: DataOptions, workers: int | None = None
) -> Decoding:
    """Return the one decoding of some images, or refuse those that do not fit it."""
    refs = dict(named)
    measured = zip(
        refs, thread_map(partial(measures_of, axes=options.axes), refs.values(), workers), strict=True
    )
    read = {name: measures for name, measures in measured if measures}
    decoding, causes = _chosen([*read.values()], [*read], options)
    if causes:
        more = f" and {len(causes) - 1} more" if len(causes) > 1 else ""
        raise InputError(f"'{[*read][min(causes)]}'{more} cannot be used. {causes[min(causes)]}")
    return decoding


def own_decodings(
    refs: Mapping[str, ImageRef], options: DataOptions, workers: int | None = None
) -> dict[str, Decoding]:
    """Return a decoding for each image that keeps its values and its spacing, where no model joins them.

    Images with as many channels share one if they can, so that their channels have the same names.
    """
    options = options.model_copy(update={"modality": options.modality or "none"})
    measured = thread_map(partial(measures_of, axes=options.axes), refs.values(), workers)
    alike: dict[object, dict[str, Measures]] = defaultdict(dict)
    for name, measures in zip(refs, measured, strict=True):
        if measures:
            key = len(measures.channels) if measures.channels and not measures.shape else name
            alike[key][name] = measures._replace(spacing=None)
    decodings = dict.fromkeys(refs, Decoding(axes=options.axes or ""))
    for group in alike.values():
        shared, causes = _chosen([*group.values()], [*group], options)
        for row, (name, measures) in enumerate(group.items()):
            decodings[name] = _chosen([measures], [name], options)[0] if row in causes else shared
    return decodings


def with_units(dataset: Dataset, measures: Sequence[Measures]) -> Dataset:
    """Choose the units of a data set's images, and leave out those that do not fit."""
    decoding, causes = _chosen(measures, [f"{dataset.name}/{name}" for name in dataset.ids], dataset.options)
    fitting = leave_out_failed(dataset, causes)
    return fitting.read_as(decoding).noting(units_finding(decoding, dataset.options))


def units_finding(decoding: Decoding, options: DataOptions) -> Finding | None:
    said: list[str] = []
    if decoding.channels:
        said += _of_channels(decoding, options)
    if not options.modality and (taken := _taken_to_be(decoding)):
        said.append(f"{taken}. If that is wrong, set data.modality to CT, MR, PT or none.")
    is_doubtful = decoding.shape and (not decoding.spacing or decoding.shape[0] <= MOST_UNSTATED_CHANNELS)
    if is_doubtful and not (options.axes or decoding.channels or decoding.modality):
        said.append("If they are TIFFs whose pages are channels and not slices, set data.axes=CYX.")
    if decoding.spacing:
        usual = " x ".join(f"{step:.3g}" for step in decoding.spacing[::-1])
        resampled = "; as it differs between files, they are resampled" if decoding.spacing_varies else ""
        said.append(f"Sizes are in millimetres. The usual spacing is {usual} mm{resampled}.")
    return Finding("units", " ".join(said)) if said else None


def _taken_to_be(decoding: Decoding) -> str | None:
    if not decoding.channels and (decoding.shape or decoding.modality):
        return f"The images are taken to be {_TREATMENT[decoding.modality]}"
    alike = defaultdict(list)
    for name, modality in zip(decoding.channels, decoding.channel_modalities, strict=False):
        alike[modality].append(name)
    return ". ".join(
        f"The volumes of {abridge(names, 12)} are taken to be {_TREATMENT[modality]}"
        for modality, names in alike.items()
    )


def _of_channels(decoding: Decoding, options: DataOptions) -> Iterator[str]:
    shown = (f"{name} ({colour})" for name, colour in channel_colours(decoding.channels).items())
    yield f"The channels, with their colours in pictures, are {abridge(shown, 12)}."
    if decoding.by_position and not (options.axes or options.channel_pattern or decoding.shape):
        yield "The files do not name them; if they are the slices of a z-stack, set data.axes=ZYX."
    if len(decoding.channels) > 1 and not (options.channel or decoding.shape):
        yield f"Any segmenter sees {decoding.nuclear}; --channel chooses another."


def _chosen(
    measures: Sequence[Measures], names: Sequence[str], options: DataOptions
) -> tuple[Decoding, dict[int, str]]:
    modality = "" if options.modality == "none" else options.modality
    decoding, causes = choose_decoding(
        measures, names, modality, options.window, options.chosen_channels, options.channel or ""
    )
    if options.structures and measures and not decoding.shape:
        raise ConfigError(
            "--roi chooses structures in the masks of volumes, and these are single pictures. "
            "Say what their masks' values mean with data.mask_colours."
        )
    return replace(decoding, axes=options.axes or ""), causes
