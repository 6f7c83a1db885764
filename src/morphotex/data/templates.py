"""Follow a ``--masks`` template from each image to its mask."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from morphotex.errors import ConfigError, suggest
from morphotex.io.folders import IMAGE_SUFFIXES, split_name

_FIELD = re.compile(r"\{([^{}]*)\}")
_PATH_FIELDS = ("stem", "name", "folder")


class MaskTemplate:
    """A path with fields: the image's ``{stem}``, ``{name}`` and ``{folder}``, or a label table's column.

    The path is tried from the image's folder, then from the data folder. Letter case may differ, and
    ``.*`` at its end stands for any image suffix.
    """

    def __init__(self, text: str, root: Path) -> None:
        self.text = text
        self._root = root
        self._listing = cache(self._list)
        fields = set(_FIELD.findall(text))
        if not fields:
            raise ConfigError(
                f"--masks '{text}' would give every image the same mask. Put {{stem}} where the image's name "
                "goes, as in '{stem}_mask.png' or 'masks/{stem}.png', and keep the quotation marks."
            )
        #: The fields that a label table must fill.
        self.columns = fields.difference(_PATH_FIELDS)

    def find(self, image: str, columns: Mapping[str, str]) -> str | None:
        """Return the path of an image's mask, relative to the data folder unless the template is absolute."""
        folder, stem, suffix = split_name(image)
        values = {**columns, "stem": stem, "name": stem + suffix, "folder": posixpath.basename(folder)}
        for unknown in self.columns.difference(values):
            raise ConfigError(f"--masks '{self.text}' has no field {{{unknown}}}. {suggest(unknown, values)}")
        path = _FIELD.sub(lambda field: values[field[1]], self.text).replace("\\", "/")
        for base in (folder, ""):
            wanted = path if Path(path).is_absolute() else posixpath.normpath(posixpath.join(base, path))
            parent, name = posixpath.split(wanted)
            found = [posixpath.join(parent, each) for each in self._named(parent, name)]
            if found := [mask for mask in found if mask != image]:
                return wanted if wanted in found else found[0]
        return None

    def _named(self, folder: str, name: str) -> Iterable[str]:
        listing = self._listing(folder)
        suffixes = [".png", *sorted(IMAGE_SUFFIXES)] if name.endswith(".*") else [""]
        names = (name.removesuffix(".*") + suffix for suffix in suffixes)
        return (found for each in names for found in listing.get(each.casefold(), ()))

    def _list(self, folder: str) -> dict[str, list[str]]:
        listing: dict[str, list[str]] = {}
        try:
            for name in sorted(path.name for path in (self._root / folder).iterdir()):
                listing.setdefault(name.casefold(), []).append(name)
        except OSError:
            return {}
        return listing
