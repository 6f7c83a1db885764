"""Sort DICOM files, by their headers, into volumes, their masks, and what belongs to neither."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np

from morphotex.errors import ImageError
from morphotex.io import dicom
from morphotex.io.dicom_geometry import Plane, numbers, references, text
from morphotex.io.dicom_slice import skimmed
from morphotex.io.volumes.series import PROJECTIONS, SAME_PLACE, slice_planes
from morphotex.io.volumes.structures import KINDS, referred_to

#: As much of a file as holds nearly every header.
START_BYTES = 2**16
_FEWEST_SLICES = 3
#: A stack with no more than this share of its slices was picked from a series.
_WHOLE = 0.75
_WIDEST_STEP = 20
_NO_VOLUME = re.compile("LOCALIZER|SCREEN SAVE")
#: MR's localisers show only by their description, which a whole-body scan may share.
_LOCALISER, _MOST_LOCALISING = re.compile(r"(?i)locali[sz]er|scout|survey|(?<![a-z])loc(?![a-z])"), 30
_PATIENT = ("PatientID", "StudyInstanceUID")
_GRID = ("SeriesInstanceUID", "FrameOfReferenceUID", "Modality", "Rows", "Columns")
#: What may tell apart the volumes of one series.
_REPEATS = (
    *("EchoNumbers", "EchoTime", "TemporalPositionIdentifier", "DiffusionBValue", "ImageType"),
    *("AcquisitionNumber", "TriggerTime", "FrameReferenceTime"),
)

Item = TypeVar("Item")


class Listed(NamedTuple):
    """What a header says of its file. None of it may be stored or shown.

    Attributes
    ----------
    kind : str
        One of the masks' `KINDS`; "slice"; "stack" for several slices; "projection"; or "other".
    references : tuple of str
        The frames of reference and the series that an image is of, or that a mask refers to.
    """

    kind: str
    study: tuple[str, ...]
    references: tuple[str, ...] = ()
    grid: tuple[str, ...] = ()
    plane: Plane | None = None
    repeats: tuple[str, ...] = ()
    number: float | None = None
    modality: str = ""
    may_localise: bool = False


class Sorting(NamedTuple):
    """The files of each volume; those that go with none; and by kind, each volume's masks.

    A volume is known by its first file. ``masks`` has every mask, and ``outlining`` those that refer to one.
    """

    volumes: list[list[str]]
    aside: list[str]
    masks: list[str]
    outlining: dict[str, dict[str, list[str]]]


def listed(start: bytes, whole: Callable[[], bytes]) -> Listed | None:
    """Read a header from its file's first `START_BYTES`, if they do. A damaged one gives ``None``."""
    if not dicom.is_dicom(start):
        return None
    with suppress(ImageError), dicom.failing_with(dicom.DAMAGED):
        file = skimmed(start)
        if file is None or text(file, "Modality") in KINDS:
            file = dicom.open_file(start if len(start) < START_BYTES else whole(), with_pixels=False)
        return _listed(file)
    return None


def _listed(file: Any) -> Listed | None:
    study, modality = tuple(text(file, name) for name in _PATIENT), text(file, "Modality")
    if modality in KINDS:
        return Listed(modality, study, referred_to(file))
    if modality in PROJECTIONS:
        return Listed("projection", study)
    if "Rows" not in file and modality in ("", "CT", "MR", "PT"):  # It is cut short.
        return None
    if _NO_VOLUME.search(text(file, "ImageType")) or not (planes := slice_planes(file)):
        return Listed("other", study)
    grid = tuple(text(file, name) for name in (*_GRID, "ConcatenationUID"))
    repeats = tuple(text(file, name) for name in _REPEATS)
    number = next(iter(numbers(file, "InstanceNumber")), None)
    return Listed(
        "stack" if planes[1:] else "slice",
        study,
        references(file),
        grid,
        planes[0],
        repeats,
        number,
        modality,
        bool(_LOCALISER.search(text(file, "SeriesDescription"))),
    )


def sort_files(files: Mapping[str, Listed], volumes: bool | None = None) -> Sorting:
    """Sort files by their POSIX paths. A volume's files lie in one folder.

    Unless ``volumes`` says, slices make volumes if most of the studies and slices are of whole series.
    """
    slices = [name for name, file in files.items() if file.kind == "slice"]
    stacks = [] if volumes is False else [*_stacks(files, slices)]
    stacks = [stack for stack in stacks if len(stack) > _MOST_LOCALISING or not files[stack[0]].may_localise]
    found = [stack for stack in stacks if len(stack) >= _FEWEST_SLICES]
    if volumes is None and not _are_whole(files, found, sum(map(len, stacks))):
        found = []
    several = (name for name, file in files.items() if file.kind == "stack" and volumes is not False)
    found += _by(several, lambda name: files[name].grid[-1] or name)
    masks = [name for name, file in files.items() if file.kind in KINDS]
    used, studies = {name for own in found for name in own}, {files[own[0]].study for own in found}
    aside = [
        name
        for name, file in files.items()
        if file.study in studies and name not in used and file.kind not in (*KINDS, "projection")
    ]
    return Sorting(found, aside, masks, _outlining(files, [own[0] for own in found], masks))


def _by(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [*groups.values()]


def _plane(file: Listed) -> Plane:
    assert file.plane is not None
    return file.plane


def _heights(files: Mapping[str, Listed], stack: Sequence[str]) -> np.ndarray:
    """Return where parallel slices lie along their normal, rounded so that equal places compare equal."""
    heights = np.array([_plane(files[name]).position for name in stack]) @ _plane(files[stack[0]]).normal
    return (heights / SAME_PLACE).round() * SAME_PLACE


def _stacks(files: Mapping[str, Listed], slices: Sequence[str]) -> Iterator[list[str]]:
    for rest in _by(slices, lambda name: (name.rpartition("/")[0], files[name].study, files[name].grid)):
        alike = _by(rest, lambda name: _plane(files[name]).steps.tobytes())
        while alike:
            first = _plane(files[alike[0][0]])
            parallel = [first.is_parallel(_plane(files[some[0]])) for some in alike]
            stack = {name for some, fits in zip(alike, parallel, strict=True) if fits for name in some}
            alike = [some for some, fits in zip(alike, parallel, strict=True) if not fits]
            yield from _unrepeated(files, [name for name in rest if name in stack])


def _unrepeated(files: Mapping[str, Listed], stack: list[str]) -> list[list[str]]:
    """Part the echoes or time points of a stack. A few doubled slices stay, for the reader to name."""
    height = dict(zip(stack, _heights(files, stack).tolist(), strict=True))
    if len(seen := Counter(height.values())) == len(stack):
        return [stack]

    def is_volume(part: list[str]) -> bool:
        own = Counter(height[name] for name in part)
        return len(own) >= _FEWEST_SLICES and 2 * sum(seen[at] > own[at] for at in own) > len(own)

    turn = dict.fromkeys(stack, 0)
    if len(numbered := {files[name].number: name for name in stack}) == len(stack) and None not in numbered:
        for same in _by(sorted(stack, key=lambda name: files[name].number or 0), height.__getitem__):
            turn |= {name: rank for rank, name in enumerate(same)}
    for values in zip(*((*files[name].repeats, turn[name]) for name in stack), strict=True):
        parts = _by(stack, dict(zip(stack, values, strict=True)).__getitem__)
        if len(parts) > 1 and all(map(is_volume, parts)):
            return [each for part in parts for each in _unrepeated(files, part)]
    return [stack]


def _are_whole(files: Mapping[str, Listed], stacks: Sequence[list[str]], slices: int) -> bool:
    """Tell series from key slices, and from slices that were sorted into folders one by one."""
    heights = [set(_heights(files, stack).tolist()) for stack in stacks]
    firsts = [files[stack[0]] for stack in stacks]
    keys = [(file.study, file.grid, _plane(file).steps.tobytes()) for file in firsts]
    places: dict[Hashable, set[float]] = defaultdict(set)
    for key, own in zip(keys, heights, strict=True):
        places[key] |= own
    whole = [
        stack
        for stack, key, own in zip(stacks, keys, heights, strict=True)
        if len(own) > _WHOLE * len(places[key]) and _is_dense(files, stack)
    ]
    studies = {file.study for file in files.values() if file.kind in ("slice", "projection")}
    return 2 * sum(map(len, whole)) >= slices and 2 * len({files[s[0]].study for s in whole}) >= len(studies)


def _is_dense(files: Mapping[str, Listed], stack: Sequence[str]) -> bool:
    heights, rows = np.unique(_heights(files, stack), return_index=True)
    if len(heights) < _FEWEST_SLICES:
        return False
    own, gaps = [files[stack[row]] for row in rows], np.diff(heights)
    step = np.quantile(gaps, 0.5, method="lower")
    reach = np.array([max(_plane(file).thickness, abs(_plane(file).spacing)) for file in own])
    if reach.any() and step > 1.5 * reach.max():  # A scanner may leave gaps, and then numbers on.
        counted = np.abs(np.diff([np.nan if file.number is None else file.number for file in own]))
        if step > _WIDEST_STEP or np.median(counted) != 1:
            return False
    missing = np.maximum((gaps / np.maximum(np.maximum(reach[1:], reach[:-1]), step)).round() - 1, 0)
    return bool(len(own) > _WHOLE * (len(own) + missing.sum()))


def _outlining(
    files: Mapping[str, Listed], volumes: Sequence[str], masks: Sequence[str]
) -> dict[str, dict[str, list[str]]]:
    """Give a mask to the series that it names or, if none is here, to those in its frame of reference."""
    by_frame: dict[tuple[str, str], list[str]] = defaultdict(list)
    by_series: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in volumes:
        for index, uid in zip((by_frame, by_series), files[name].references, strict=True):
            index[files[name].study[0], uid].append(name)
    outlining: dict[str, dict[str, list[str]]] = {}
    for mask in masks:
        keys = [(files[mask].study[0], uid) for uid in files[mask].references]
        series, frame = (
            [name for key in keys for name in index.get(key, ())] for index in (by_series, by_frame)
        )
        for name in series or frame:
            outlining.setdefault(files[mask].kind, {}).setdefault(name, []).append(mask)
    return outlining
