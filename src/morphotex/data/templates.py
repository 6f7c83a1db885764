"""Follow a ``--masks`` template from each image to its masks."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from morphotex.data.listings import WILDCARD, Listing, Listings
from morphotex.data.words import some_words
from morphotex.errors import ConfigError, InputError, suggest
from morphotex.io.folders import DICOM_SUFFIXES, IMAGE_SUFFIXES, images_among, split_name
from morphotex.io.volumes.structures import KINDS

#: The most files that one image's mask may be made of.
MOST_MASKS = 2000

_FIELD = re.compile(r"\{([^{}]*)\}")
_PATH_FIELD = re.compile(r"(stem|name|folder)(?:\[(?:(-?\d{1,3})|(-?\d{1,3})?:(-?\d{1,3})?)\])?")
#: Files of these names are numbered by object. Those called `gt` or `manual` are numbered by rater.
_ONE_OF_SEVERAL = re.compile(r"(?:mask|seg|segmentation|roi|lesion)\.[\w*]+$", re.IGNORECASE)
_SUFFIXES = (".png", *sorted(IMAGE_SUFFIXES | DICOM_SUFFIXES))

#: The mask files of each image that has any.
Pairs = dict[str, list[str]]


class MaskTemplate:
    """A path with fields: the image's ``{stem}``, ``{name}`` and ``{folder}``, or a label table's column.

    ``{stem[0]}`` and ``{stem[1:]}`` choose words as Python chooses items, and ``*`` stands for any whole
    words. Letter case may differ, and ``.*`` at the end stands for any image suffix.
    """

    def __init__(self, text: str, listings: Listings, option: str = "--masks") -> None:
        self.text, self._called = text, f"{option} '{text}'"
        self._listings = listings
        self._any_suffix = text.endswith(".*")
        self._path = text.removesuffix(".*").replace("\\", "/").replace("*", WILDCARD)
        if any(name.count(WILDCARD) > 1 for name in self._path.split("/")):
            raise ConfigError(f"{self._called} has two * in one name. Spell out what one of them stands for.")
        fields = set(_FIELD.findall(self._path))
        self._parts = {field: _part(match) for field in fields if (match := _PATH_FIELD.fullmatch(field))}
        self._by_words = any(words for _, words in self._parts.values())
        self._by_whole_name = not fields.isdisjoint({"stem", "name"})
        self._numbered = bool(_ONE_OF_SEVERAL.search(text))
        self._wild_files = cache(self._files)
        #: The fields that a label table must fill.
        self.columns = fields.difference(self._parts)
        self.has_fields = bool(fields)
        self.has_wildcard = WILDCARD in self._path
        #: Whether it asks for one mask for a folder, or for whichever images a table gives it to.
        self.means_sharing = bool(fields) and all(name == "folder" for name, _ in self._parts.values())

    def find(self, image: str, columns: Mapping[str, str], roots: Sequence[str] = ("",)) -> list[str]:
        """Return the paths of an image's masks. The template is tried from its folder, then ``roots``.

        A series that is a folder is tried as a file in that folder, and then as one beside it.
        """
        folder, stem, suffix = split_name(image)
        if suffix.casefold() in _SUFFIXES or not (self._listings.root / image).is_dir():
            return self._from(image, (folder, stem, suffix), columns, roots)
        name = stem + suffix
        return self._from(image, (image, name, ""), columns, roots) or self._from(
            image, (folder, name, ""), columns, roots
        )

    def _from(
        self, image: str, parts: tuple[str, str, str], columns: Mapping[str, str], roots: Sequence[str]
    ) -> list[str]:
        folder, stem, suffix = parts
        values = {**columns, "stem": stem, "name": stem + suffix, "folder": folder.rpartition("/")[2]}
        for unknown in self.columns.difference(values):
            raise ConfigError(
                f"{self._called} has no field {{{unknown}}}. {suggest(unknown, values)} "
                "For a word of the name, write {stem[0]}. `morphotex check` without --masks offers templates."
            )
        for field, (name, words) in self._parts.items():
            if (value := some_words(values[name], words) if words else values[name]) is None:
                return []
            values[field] = value
        path = _FIELD.sub(lambda field: values[field[1]], self._path).replace("\\", "/")
        # With no field, only the image's own folder says whose the mask is.
        for base in dict.fromkeys((folder, *roots)) if self.has_fields else [folder]:
            wanted = path if os.path.isabs(path) else posixpath.normpath(posixpath.join(base, path))  # noqa: PTH117
            found = self._wild_files(wanted) if self.has_wildcard else self._files(wanted, image)
            if image in found:
                if not self._by_whole_name:
                    return []  # It is a mask itself.
                found = [mask for mask in found if mask != image]
            if found:
                return found
        return []

    def pairs(self, images: Iterable[str]) -> Pairs:
        return {image: masks for image in images if (masks := self.find(image, {}))}

    def _files(self, wanted: str, image: str = "") -> list[str]:
        """Return the files at a path. With a choice of suffixes, ``image`` is not taken for its own mask."""
        parent, name = posixpath.split(wanted)
        patterns = [name + suffix for suffix in _SUFFIXES] if self._any_suffix else [name]
        listing = self._listings.files(parent)
        if WILDCARD in name:
            fitting = sorted({each for pattern in patterns for each in listing.matching(pattern)})
            found = images_among(self._listings.root, listing.paths(fitting))
        else:
            found = self._named(listing, patterns, image if self._by_whole_name else "")
        if len(found) > MOST_MASKS:
            raise InputError(
                f"{self._called} gives one image {len(found):,} masks; the most is {MOST_MASKS:,}. "
                "Put {stem} where the image's name goes."
            )
        return found

    def _named(self, listing: Listing, names: list[str], own: str) -> list[str]:
        for look_up in (listing.matching, listing.padded_otherwise)[: 1 + self._by_words]:
            for first in (found for name in names for found in look_up(name)):
                if listing.paths([first]) != [own]:
                    return listing.paths([first, *(listing.numbered_after(first) if self._numbered else ())])
        return []


class ReferringMasks(MaskTemplate):
    """``--masks RTSTRUCT`` or ``SEG``: the files of that kind that refer to each series."""

    def __init__(self, kind: str, pairs: Pairs, listings: Listings) -> None:
        super().__init__(kind, listings)
        self._pairs, self.means_sharing = pairs, True

    def find(self, image: str, columns: Mapping[str, str], roots: Sequence[str] = ("",)) -> list[str]:
        return self._pairs.get(image, [])


def mask_template(text: str, root: Path, outlining: Mapping[str, Pairs]) -> MaskTemplate:
    """Return what ``--masks`` means. ``outlining`` has, by kind, the DICOM masks of each series."""
    if (kind := text.upper()) in KINDS:
        return ReferringMasks(kind, outlining.get(kind, {}), Listings(root))
    return MaskTemplate(text, Listings(root))


def _part(field: re.Match[str]) -> tuple[str, slice | None]:
    one, start, stop = (None if text is None else int(text) for text in field.groups()[1:])
    if one is not None:
        return field[1], slice(one, one + 1 or None)
    return field[1], slice(start, stop) if field[0] != field[1] else None


def shared_mask(pairs: Mapping[str, Sequence[str]]) -> tuple[str, str, str] | None:
    """Return a mask that two images lead to, and those images."""
    owners: dict[str, str] = {}
    for image, masks in pairs.items():
        for mask in masks:
            if owners.setdefault(mask, image) != image:
                return mask, owners[mask], image
    return None


def refuse_shared_masks(template: MaskTemplate, pairs: Pairs, otherwise: str) -> None:
    """Stop if one mask could be either of two images'. ``otherwise`` says how to let them share it."""
    if not template.means_sharing and (shared := shared_mask(pairs)):
        raise InputError(
            f"--masks '{template.text}' gives the same mask, '{shared[0]}', to both '{shared[1]}' and "
            f"'{shared[2]}'. Tell them apart with {{stem}} or {{folder}}. If it outlines both, {otherwise}."
        )
