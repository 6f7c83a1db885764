"""Choose which channels a data set's model takes, and which of them shows the nuclei."""

from collections import Counter
from collections.abc import Sequence

from morphotex.channels import nuclear_channel, numbered, position
from morphotex.errors import ConfigError, suggest
from morphotex.image import BANDS
from morphotex.io.decoding import Decoding

Names = tuple[str, ...]


def choose_channels(each: Sequence[Names], wanted: Sequence[str] = (), nuclear: str = "") -> Decoding:
    """Return a decoding with the channels alone, given ``each`` image's and what the user stated."""
    if not (usual := _usual(each) or (BANDS if wanted or nuclear else ())):
        return Decoding()
    if wanted and all(name in numbered(len(usual)) and name not in usual for name in wanted):
        usual = numbered(len(usual))
    chosen = {_named(name, usual, "data.channels") for name in wanted or usual}
    channels = tuple(name for name in usual if name in chosen)
    nuclear = _named(nuclear, usual, "--channel") if nuclear else nuclear_channel(channels)
    if nuclear not in channels:
        raise ConfigError(f"--channel is '{nuclear}', which data.channels leaves out. Add it there.")
    return Decoding(channels=channels, file_channels=usual, nuclear=nuclear)


def _usual(each: Sequence[Names]) -> Names:
    counts = Counter(frozenset(map(str.casefold, names)) for names in each)
    commonest = max(sorted(counts, key=sorted), key=lambda names: (counts[names], len(names)))
    usual = min(names for names in set(each) if set(map(str.casefold, names)) == commonest)
    # ImageJ labels a plane by the file that it came from, which differs from field to field.
    return numbered(len(usual)) if len(counts) > max(len(each) / 2, 2) else usual


def _named(name: str, channels: Names, option: str) -> str:
    """Return the channel with a name, or with a number from 1."""
    for names in (channels, numbered(len(channels)), [str(n + 1) for n in range(len(channels))]):
        if (at := position(name, names)) is not None:
            return channels[at]
    raise ConfigError(f"{option}: the images have no channel '{name}'. {suggest(name, channels)}")
