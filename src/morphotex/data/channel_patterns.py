"""Which files are the channels of one field, by their names alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from random import Random

from morphotex.channels import named_dna
from morphotex.data.companions import MASK_WORD, few
from morphotex.data.groups import compiled_pattern
from morphotex.errors import InputError
from morphotex.io.folders import split_name
from morphotex.io.limits import MAX_CHANNELS
from morphotex.io.units import SEQUENCE

#: For each field's name, the file of each of its channels.
Fields = dict[str, dict[str, str]]
#: Looks at the pixels of the file with a name.
Test = Callable[[str], bool]

_NUMBERED = (
    # ImageXpress puts another GUID behind each channel, and MetaMorph the name of its filter.
    r"(?i)_(w\d)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
    r"(?i)(?<![^\W_])(w\d(?:[a-z][^_./]*)?)(?![^\W_])",
    r"(?i)(?<![a-z])((?:ch|channel)[ _-]?\d{1,3})(?!\d)",
    r"(?<![^/])(C\d)-",
    # `C03` is a well, and in other formats `c1` is more often a cell or a crop.
    r"[_-](c0{0,2}\d|C\d)(?=(?i:(?:[_-][^/]*)?(?:\.ome)?\.tiff?)$)",
)
_WORD = re.compile(r"[^\W_]+")
_DYE = re.compile(
    r"e?[gyrcb]fp|fitc|tritc|cy[2-7]|mcherry|txred|texasred|(?:af|alexa)\d{3}|405|488|555|561|568|594|640|647"
    r"|phalloidin|actin|tubulin|mito|red|green|blue|yellow|bf|dic|phase|brightfield|darkfield",
    re.IGNORECASE,
)
#: nnU-Net numbers a case's channels from 0000. The name of its mask may end in four digits too.
_NNUNET = r"^(?!.*labelsT[rs]/).*_(000\d)(?=\.[A-Za-z])"
_MERGED = re.compile(r"(?<![^\W_])(merged?|overlay|composite)(?![^\W_])", re.IGNORECASE)
#: Channels that make up a good part of the files show among so many.
_SEARCHED = 500
_SEPARATORS = "_- ./"


def channel_fields(names: Sequence[str], pattern: str, known: Collection[str] = ()) -> Fields:
    """Return the fields that ``pattern`` makes of some POSIX paths. The paths that it misses are in none.

    Its first capture is the channel, and a field's name is what its captures leave of a path. A file
    is a field alone if it lies among others, or its channel is ``known``.
    """
    expression = compiled_pattern(pattern, "channel", r"the channel, as in '_(w\d)'")
    found = {name: cut for name in names if (cut := _cut(name, expression))}
    if all(f"/{channel}/" in f"/{field}" for field, channel in found.values()):
        found = {name: (f"/{f}".replace(f"/{c}/", "/")[1:], c) for name, (f, c) in found.items()}
    fields: Fields = defaultdict(dict)
    for name, (field, channel) in sorted(found.items(), key=lambda item: _in_order(item[1][1])):
        if (other := fields[field].setdefault(channel, name)) != name:
            raise InputError(f"'{other}' and '{name}' are both channel {channel} of one field. Remove one.")
    places = {_place(file) for files in fields.values() if len(files) > 1 for file in files.values()}

    def lacks_others(channel: str, file: str) -> bool:
        """Tell a lone channel from a mask that is named after one."""
        is_mask = MASK_WORD.search("/".join(file.split("/")[-2:]))
        return not is_mask and (_place(file) in places or channel in known)

    return {name: own for name, own in fields.items() if len(own) > 1 or lacks_others(*min(own.items()))}


def merged_pictures(names: Iterable[str], fields: Fields) -> list[str]:
    """Return the files that show a field's channels laid over each other, as exports add."""
    return [name for name in names if (_cut(name, _MERGED) or [name])[0] in fields]


def plain_pattern(names: Sequence[str], is_channel: Test, is_mask: Test) -> str | None:
    """Return the pattern of the channels, if the names plainly have one and their files look like it."""
    some = Random(0).sample(names, min(len(names), _SEARCHED))
    numbered = (pattern for pattern in _NUMBERED if any(map(re.compile(pattern).search, some)))
    for pattern, fields in _regular(names, (*numbered, *_stain_patterns(names, some, is_mask))):
        if any(all(map(is_channel, files.values())) for files in few(fields) if len(files) > 1):
            return pattern
    return None


def sequence_pattern(scans: Sequence[str]) -> str | None:
    """Return the pattern of a patient's sequences or modalities, if the names of some scans have one."""
    some = Random(0).sample(scans, min(len(scans), _SEARCHED))
    is_numbered = sum(bool(re.search(r"imagesT[rs]/.*_0000\.", name)) for name in scans) > 1
    worded = (
        _any_of(files) for files in _siblings(scans, some, _is_sequence) if sum(map(_is_sequence, files)) > 1
    )
    return next((pattern for pattern, _ in _regular(scans, (*[_NNUNET] * is_numbered, *worded))), None)


def _regular(names: Sequence[str], patterns: Iterable[str]) -> Iterator[tuple[str, list[dict[str, str]]]]:
    for pattern in dict.fromkeys(patterns):
        with suppress(InputError):
            if _are_regular(fields := [*channel_fields(names, pattern).values()], len(names)):
                yield pattern, fields


def _are_regular(fields: Sequence[dict[str, str]], files: int) -> bool:
    """Say whether the fields take a good part of the files, and most have the same few channels."""
    ((usual, alike),) = Counter(tuple(own) for own in fields if len(own) > 1).most_common(1) or [((), 0)]
    # Patients may be numbered CH001 to CH200.
    is_few = 1 < len(usual) <= max(8, 4 * len(fields))
    return is_few and 2 * alike >= len(fields) and 3 * sum(map(len, fields)) >= files


def _stain_patterns(names: Sequence[str], some: Sequence[str], is_mask: Test) -> Iterator[str]:
    for files in _siblings(names, some, _is_stain):
        if _are_channels([*files]):
            words = [word for word in files if _is_dye(word) or not is_mask(files[word])]
            if _are_channels(words):
                yield _any_of(words)


def _siblings(
    names: Sequence[str], some: Sequence[str], is_known: Callable[[str], bool]
) -> Iterator[dict[str, str]]:
    """Find a known channel in ``some`` names, and yield the files that have any word in its place."""
    stains = set(filter(is_known, set(_WORD.findall(" ".join(some)))))
    named = sorted(name for name in some if not stains.isdisjoint(_WORD.findall(name)))
    for name in few(named):
        for stain in sorted(stains.intersection(_WORD.findall(name)))[:3]:
            parts = [re.escape(part) for part in re.split(_whole(stain), name)]
            # The stain may name the folder too: as a class, or as the channel again.
            in_last = f"{stain.join(parts[:-1])}([^_/]+){parts[-1]}"
            in_all = f"{parts[0]}([^_/]+)" + r"(?:\1)".join(parts[1:])
            for sibling in map(re.compile, dict.fromkeys((in_last, in_all))):
                files = {match[1]: match[0] for match in map(sibling.fullmatch, names) if match}
                words = sorted(w for w in files if not (MASK_WORD.search(w) or _MERGED.search(w)))
                if 1 < len(words) <= MAX_CHANNELS:
                    yield {word: files[word] for word in words}


def _any_of(words: Iterable[str]) -> str:
    return "(?i)" + _whole(f"({'|'.join(map(re.escape, words))})")


def _are_channels(words: Sequence[str]) -> bool:
    """GFP beside `control` is a condition, and 405 among other numbers is a number."""
    return bool(named_dna(words)) or 2 * sum(map(_is_stain, words)) > len(words)


def _is_dye(word: str) -> bool:
    """Masks too are called `nuclei`."""
    return _is_stain(word) and not word.casefold().startswith("nuc")


def _is_stain(word: str) -> bool:
    return bool(_DYE.fullmatch(word) or named_dna([word]))


def _is_sequence(word: str) -> bool:
    return bool(SEQUENCE.fullmatch(word))


def _whole(word: str) -> str:
    return rf"(?<![^\W_]){word}(?![^\W_])"


def _cut(name: str, expression: re.Pattern[str]) -> tuple[str, str] | None:
    """Return a path without the captures of its last match, and the first of those."""
    match = next(reversed([*expression.finditer(name)]), None)
    if not match or not (groups := [n for n, text in enumerate(match.groups(), start=1) if text]):
        return None
    before, after = name[: match.start(groups[0])], name[max(map(match.end, groups)) :]
    channel = match[groups[0]].strip(_SEPARATORS)
    if channel.isdigit() and (label := re.search(r"(?<![^\W_])[a-zA-Z]+$", before[match.start() :])):
        before = before.removesuffix(label[0])  # The `w` of `_w(\d)`.
    if after[:1] in _SEPARATORS and before[-1:] in _SEPARATORS:
        if before[-1:] in "/" and not after.startswith("."):
            after = after.lstrip(_SEPARATORS)
        else:
            before = before.rstrip(_SEPARATORS)
    return (before + after if before or not after.startswith(".") else f"field{after}"), channel


def _in_order(channel: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(4), channel.casefold())


def _place(file: str) -> tuple[str, str]:
    return split_name(file)[::2]
