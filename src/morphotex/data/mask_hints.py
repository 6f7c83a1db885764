"""Propose ``--masks`` templates from a few masks' names, and offer those that work on all the images."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import combinations, product, takewhile
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np

from morphotex.data.companions import MASK_WORD, few
from morphotex.data.listings import Listings
from morphotex.data.templates import MaskTemplate, Pairs, shared_mask
from morphotex.data.words import WORD, tokens, unpadded
from morphotex.errors import ImageError, InputError
from morphotex.filters.geometry import resized_mask
from morphotex.io.folders import split_name
from morphotex.io.images import read_file
from morphotex.io.masks import decode_mask
from morphotex.pixels import foreground

#: So many masks propose templates, each from so many of the images that are named most like it.
_PROPOSERS, _NAMESAKES = 64, 3
_MOST_TRIED, _MOST_JOINED, _MOST_OFFERED = 24, 8, 4
#: A word in more paths than this is no id.
_COMMON = 500


class Hint(NamedTuple):
    template: str
    pairs: Pairs


def mask_hints(root: Path, images: Sequence[str], masks: Collection[str]) -> list[Hint]:
    """Return the templates that give these images these masks, each in another way, the likeliest first."""
    listings, known = Listings(root), set(masks)
    hints: list[Hint] = []
    for text in sorted(_proposals(images, sorted(masks)), key=_plainness):
        with suppress(InputError):
            template = MaskTemplate(text, listings)
            if not shared_mask(template.pairs(images[:_COMMON])):  # Most wrong ones fail early.
                hint = Hint(text, template.pairs(images))
                if not any(_repeats(hint, each) for each in hints) and _is_sound(root, hint, images, known):
                    hints.append(hint)
    most = max((len(hint.pairs) for hint in hints), default=0)
    hints = [hint for hint in hints if 2 * len(hint.pairs) >= most]
    hints = [hint for hint in hints if not any(_repeats(hint, each) for each in hints if each is not hint)]
    if len(hints) > 1:
        hints = [hint for hint in hints if not _is_field_of_view(root, hint.pairs)] or hints
    used = {text: _used(pairs) for text, pairs in hints}
    parts = {text for text, own in used.items() if any(own < other for other in used.values())}
    return sorted(hints, key=lambda hint: (-len(hint.pairs), hint.template in parts))[:_MOST_OFFERED]


def describe_hints(hints: Sequence[Hint], images: int) -> str:
    """Spell the options, with how far each reaches. If there is a choice, each shows what it pairs."""
    options = []
    for template, pairs in hints:
        image, masks = next(iter(pairs.items()))
        notes = [f"for {len(pairs)} of the {images} images"] * (len(pairs) < images)
        notes += [f"{image} gets {masks[0]}"] * (len(hints) > 1 or "[" in template)
        options.append(f"--masks '{template}'" + (f" ({'; '.join(notes)})" if notes else ""))
    return " or ".join(options)


def _used(pairs: Pairs) -> set[str]:
    return {mask for masks in pairs.values() for mask in masks}


def _plainness(text: str) -> tuple[int | str, ...]:
    vague = "*" in split_name(text)[1], not MASK_WORD.search(text)
    return *vague, text.count("*"), text.count("["), text.count("{"), len(text), text


def _repeats(hint: Hint, other: Hint) -> bool:
    return all(masks == other.pairs.get(image) for image, masks in hint.pairs.items())


def _is_sound(root: Path, hint: Hint, images: Sequence[str], masks: set[str]) -> bool:
    text, pairs = hint
    if len(pairs) < min(2, len(images)) or shared_mask(pairs) or not masks.issuperset(_used(pairs)):
        return False
    if "[" in text and len(pairs) < len(images) and _leaves_orphans(pairs, masks):
        return False
    return "*" not in text.removesuffix(".*") or not _overlap_each_other(root, pairs)


def _leaves_orphans(pairs: Pairs, masks: set[str]) -> bool:
    """Say whether masks named like the paired ones are left over, as when the two sides count differently."""
    used = _used(pairs)
    kinds = {re.sub(r"\d+", "", mask) for mask in used}
    folders = {split_name(mask)[0] for mask in used}
    return any(split_name(mask)[0] in folders and re.sub(r"\d+", "", mask) in kinds for mask in masks - used)


def _overlap_each_other(root: Path, pairs: Pairs) -> bool:
    """Say whether an image's masks outline the same place, as two raters' do, and not an object each."""
    several = [masks for masks in pairs.values() if len(masks) > 1]
    return any(
        np.sum(a & b) > 0.3 * min(a.sum(), b.sum())
        for masks in few(several)
        for a, b in combinations(_shapes(root, masks), 2)
    )


def _is_field_of_view(root: Path, pairs: Pairs) -> bool:
    shapes = _shapes(root, [masks[0] for masks in pairs.values()])
    return len(shapes) > 1 and all(np.sum(a & b) > 0.9 * np.sum(a | b) for a, b in combinations(shapes, 2))


def _shapes(root: Path, masks: list[str]) -> list[np.ndarray]:
    shapes = []
    for mask in few(masks):
        with suppress(ImageError):
            shapes.append(foreground(resized_mask(decode_mask(read_file(root / mask)).array, 128, 128)))
    return shapes


def _proposals(images: Sequence[str], masks: Sequence[str]) -> list[str]:
    """Return the templates that most masks propose, and wildcards that join those that are nearly alike."""
    by_word = defaultdict(list)
    for image in images:
        for word in _words(image):
            by_word[word].append(image)
    mixed = len({split_name(mask)[2].casefold() for mask in masks}) > 1
    votes: Counter[str] = Counter()
    # Every nth name could be the same one of each image's masks.
    for row in np.random.default_rng(0).permutation(len(masks))[:_PROPOSERS]:
        likeness: dict[str, float] = defaultdict(float)
        for word in sorted(_words(masks[row])):
            for image in by_word[word] if len(by_word[word]) <= _COMMON else ():
                likeness[image] += log(1 + len(images) / len(by_word[word]))
        namesakes = sorted(likeness, key=lambda image: (-likeness[image], len(image)))[:_NAMESAKES]
        suffixes = [split_name(masks[row])[2], ".*"][: 1 + mixed]
        votes.update(
            {path + end for image in namesakes for path in _paths(image, masks[row]) for end in suffixes}
        )
    ranked = sorted(votes, key=lambda text: (-votes[text], text.count("*"), len(text), text))
    likely = [text for text in ranked[:_MOST_TRIED] if 10 * votes[text] >= votes[ranked[0]]]
    joined = dict.fromkeys(filter(None, (_joined(*pair) for pair in combinations(likely, 2))))
    return list(dict.fromkeys([*likely, *list(joined)[:_MOST_JOINED]]))


def _words(path: str) -> set[str]:
    folder, stem, _ = split_name(unpadded(path))
    return {*WORD.findall(stem), *WORD.findall(folder), *(f"/{name}" for name in (*folder.split("/"), stem))}


def _paths(image: str, mask: str) -> Iterator[str]:
    """Yield the templates that lead from an image to a mask, less the suffix."""
    (folder, stem, _), (mask_folder, mask_stem, _) = split_name(image), split_name(mask)
    own = posixpath.basename(folder)
    steps = [step for step in posixpath.relpath(f"/{mask_folder}", f"/{folder}").split("/") if step != "."]
    routes = {tuple(steps)}
    for field, value in (("stem", stem), ("folder", own)):
        for place, step in enumerate(steps):
            routes |= {
                (*steps[:place], each, *steps[place + 1 :]) for each in _with_field(step, field, value)
            }
    names = _with_field(mask_stem, "stem", stem)
    if "{stem}" not in "".join(names):
        names += [mask_stem, "*", *_with_field(mask_stem, "folder", own)]
    return ("/".join((*route, name)) for route, name in product(routes, names))


def _with_field(name: str, field: str, value: str) -> list[str]:
    """Return the ways to spell a name with a field in it: the whole ``value``, or else some of its words."""
    pieces, wanted = tokens(name), tokens(value)
    start, _, size = _matcher(pieces, wanted, str.casefold).find_longest_match()
    if value and size == len(wanted):
        return ["".join([*pieces[:start], f"{{{field}}}", *pieces[start + size :]])]
    here, there = (list(WORD.finditer(text)) for text in (name, value))
    spellings = []
    for at, first, size in _matcher(WORD.findall(name), WORD.findall(value), unpadded).get_matching_blocks()[
        :-1
    ]:
        before, after = name[: here[at].start()], name[here[at + size - 1].end() :]
        dropped = first + size - len(there)
        counted = str(first) if size == 1 else f"{first or ''}:{first + size}"
        rest = after if dropped else after.removeprefix(value[there[-1].end() :])
        spellings += [
            f"{before}{{{field}[{counted}]}}{after}",
            f"{before}{{{field}[{first or ''}:{dropped or ''}]}}{rest}",
        ]
    return spellings


def _matcher(first: list[str], second: list[str], key: Callable[[str], str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, list(map(key, first)), list(map(key, second)), autojunk=False)


def _joined(first: str, second: str) -> str | None:
    """Return `*Mask/{stem}.png` for `leftMask/{stem}.png` and `rightMask/{stem}.png`."""
    a, b = (re.findall(rf"\{{[^{{}}]*\}}|\.[\w*]+$|{WORD.pattern}|.", text) for text in (first, second))
    start = _common_start(a, b)
    end = _common_start(a[start:][::-1], b[start:][::-1])
    differing = "".join(a[start : len(a) - end] + b[start : len(b) - end])
    if not end or re.search("[/{*]", differing):
        return None
    return "".join([*a[:start], "*", *a[len(a) - end :]])


def _common_start(first: list[str], second: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
