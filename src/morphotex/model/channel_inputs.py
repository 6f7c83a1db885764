"""Join new files, one for each channel, as training did."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from morphotex.data.channel_patterns import Fields, channel_fields, merged_pictures

#: The training paths began at the data folder, which may lie so many levels above a new file.
_LEVELS = (2, 1, 3, 4, 5, 6)


class ChannelFiles(NamedTuple):
    """The ``pattern`` that names a file's channel, and the channels that a model ``knows``."""

    pattern: str
    knows: Collection[str]

    def images(self, names: Sequence[str]) -> Iterator[tuple[str, list[int], tuple[str, ...]]]:
        """Yield, in the order given, each image's name, the numbers of its files, and any channels."""
        paths = [PurePath(name).as_posix() for name in names]
        tried = (self._joined(paths, levels) for levels in _LEVELS)
        fields = max(tried, key=self._fit)
        number_of = {path: number for number, path in enumerate(paths)}
        field_of = {file: field for field, files in fields.items() for file in files.values()}
        merged = set(merged_pictures(paths, fields))
        for number, path in enumerate(paths):
            if path not in field_of and path not in merged:
                yield names[number], [number], ()
            elif files := fields.pop(field_of.get(path, ""), None):
                yield str(PurePath(field_of[path])), [number_of[f] for f in files.values()], tuple(files)

    def _fit(self, fields: Fields) -> tuple[int, int, int]:
        """Prefer the model's channels, and then many files in few fields."""
        known = sum(channel in self.knows for files in fields.values() for channel in files)
        return known, sum(map(len, fields.values())), -len(fields)

    def _joined(self, paths: Sequence[str], levels: int) -> Fields:
        """Show the pattern only the last ``levels`` of each path."""
        below = defaultdict(list)
        for path in paths:
            ending = "/".join(path.split("/")[-levels:])
            below[path.removesuffix(ending)].append(ending)
        return {
            top + field: {channel: top + file for channel, file in files.items()}
            for top, endings in below.items()
            for field, files in channel_fields(endings, self.pattern, self.knows).items()
        }
