"""The names of an image's channels: how they are written, compared and chosen."""

import re
from collections.abc import Iterable, Sequence
from itertools import cycle

_LONGEST_NAME = 60
_DNA = re.compile(
    r"dapi|hoechst|draq|propidium|ha?ematoxylin|(?<![a-z])(?:dna|nuc|nuclei|nucleus|nuclear|to-?pro)(?![a-z])",
    re.IGNORECASE,
)
#: These most often show nuclei too.
_LIKELY_NUCLEAR = re.compile(
    r"h2b|histone|syto|(?<![a-z])(?:pi|blue|uv)(?![a-z])|(?<!\d)(?:350|405)(?!\d)", re.IGNORECASE
)
_TRANSMITTED = re.compile(
    r"bright|dark|phase|transm|(?<![a-z])(?:trans|bf|df|dic|ph|tl|t-?pmt)(?![a-z])", re.IGNORECASE
)
_GREEN = re.compile(r"gfp|fitc|488", re.IGNORECASE)
#: Magenta and green come first, which colour-blind readers tell apart.
COLOURS = {
    "green": (0, 1, 0),
    "magenta": (1, 0, 1),
    "orange": (1, 0.5, 0),
    "cyan": (0, 1, 1),
    "yellow": (1, 1, 0),
    "red": (1, 0, 0),
    "blue": (0, 0.35, 1),
    "grey": (0.5, 0.5, 0.5),
    "white": (1, 1, 1),
}


def numbered(count: int) -> tuple[str, ...]:
    """Return the names of channels that have only a position."""
    return tuple(f"c{number}" for number in range(1, count + 1))


def usable_names(stated: Iterable[object], count: int) -> tuple[str, ...]:
    """Return the names that a file states, or `numbered` ones unless they tell its channels apart."""
    texts = ("".join(filter(str.isprintable, str(name or "").strip().partition("\n")[0])) for name in stated)
    names = tuple(text[:_LONGEST_NAME].strip() for text in texts)
    is_distinct = len(names) == count == len({name.casefold() for name in names if name})
    return names if is_distinct else numbered(count)


def position(name: str, channels: Sequence[str]) -> int | None:
    """Return where a channel is, by its name in any letter case."""
    folded = [channel.casefold() for channel in channels]
    return folded.index(name.casefold()) if name.casefold() in folded else None


def _is_transmitted(name: str) -> bool:
    """Say whether a channel shows transmitted or scattered light, and no stain."""
    return bool(_TRANSMITTED.search(name))


def named_dna(channels: Sequence[str]) -> str | None:
    """Return the channel whose name says that it shows the nuclei."""
    return next(filter(_DNA.search, channels), None)


def _named_nuclear(channels: Sequence[str]) -> str | None:
    return named_dna(channels) or next(filter(_LIKELY_NUCLEAR.search, channels), None)


def nuclear_channel(channels: Sequence[str]) -> str:
    """With no name to go by it is the first stain, as most protocols take the nuclei first."""
    return _named_nuclear(channels) or min(channels, key=_is_transmitted)


def channel_colours(channels: Sequence[str]) -> dict[str, str]:
    """Return which of the `COLOURS` each channel has in a picture, as microscopists would show it."""
    if len(channels) == 1:
        return {channels[0]: "white"}
    nuclear, given = _named_nuclear(channels), dict[str, str]()
    for name in channels:
        usual = "grey" if _is_transmitted(name) else "green" if _GREEN.search(name) else None
        usual = "blue" if name == nuclear else usual
        colour = name.casefold() if name.casefold() in COLOURS else usual
        if colour and colour not in given.values():
            given[name] = colour
    free = cycle([colour for colour in [*COLOURS][:-2] if colour not in given.values()] or ["white"])
    return {name: given.get(name) or next(free) for name in channels}


def positions(wanted: Sequence[str], own: Sequence[str], usual: Sequence[str]) -> list[int] | None:
    """Return where an image's ``own`` channels hold the ``wanted`` ones, if they hold all.

    If a data set's files, with their ``usual`` channels, named none, only the order tells them apart.
    """
    if usual and tuple(usual) == numbered(len(usual)) and tuple(own) != tuple(wanted):
        if len(own) != len(usual):
            return None
        own = own if set(own) & set(usual) else usual
    found = [at for name in wanted if (at := position(name, own)) is not None]
    return found if len(found) == len(wanted) else None
