"""Skim the fields of an ordinary slice (PS3.5 7). A scan has hundreds, and pydicom takes far longer."""

import struct
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

_EXPLICIT, _IMPLICIT, _LENGTH = (struct.Struct(layout).unpack_from for layout in ("<HH2sH", "<HHI", "<I"))
_SHORT = frozenset(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
_LONG = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_FIRST_FIELD, _MOST_FIELDS, _UNDEFINED = 132, 20_000, 0xFFFFFFFF
_ITEMS, _ITEM, _SYNTAX, _PIXELS = 0xFFFE, 0xE000, 0x00020010, 0x7FE00010
_IMPLICIT_SYNTAX, _EXPLICIT_SYNTAX, _JPEG_FAMILY = (
    b"1.2.840.10008.1.2",
    b"1.2.840.10008.1.2.1",
    b"1.2.840.10008.1.2.4.",
)
#: Files with any of these are left to pydicom.
_UNUSUAL = (
    *("NumberOfFrames", "PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"),
    *("ModalityLUTSequence", "DetectorInformationSequence"),
)


class Element(NamedTuple):
    value: bytes


class Slice:
    """Stands in for pydicom's data set. A field is text, or else its first number."""

    def __init__(self, data: bytes, spans: dict[int, tuple[int, int]]) -> None:
        from pydicom.uid import UID

        self._data, self._spans = data, spans
        self.file_meta = SimpleNamespace(TransferSyntaxUID=UID(self.get("TransferSyntaxUID")))

    def __contains__(self, key: str | int) -> bool:
        return (key if isinstance(key, int) else _entry(key)[0]) in self._spans

    def __getattr__(self, keyword: str) -> Any:
        if (value := self.get(keyword)) is None:
            raise AttributeError(keyword)
        return value

    def get_item(self, keyword: str) -> Element | None:
        span = self._spans.get(_entry(keyword)[0])
        return span and Element(self._data[span[0] : span[1]])

    def get(self, keyword: str) -> Any:
        if not (element := self.get_item(keyword)) or not (value := element.value):
            return None
        if (kind := _entry(keyword)[1]).startswith("O"):
            return value
        if kind.startswith("US"):
            return int.from_bytes(value[:2], "little")
        text = value.decode("latin-1").strip(" \0")
        return float(text.partition("\\")[0]) if text and kind in ("DS", "IS") else text


@cache
def _entry(keyword: str) -> tuple[int, str]:
    from pydicom.datadict import dictionary_VR, tag_for_keyword

    tag = tag_for_keyword(keyword)
    return (-1, "") if tag is None else (tag, dictionary_VR(tag))


def skimmed(data: bytes) -> Slice | None:
    """Return a file of one grey frame in little-endian order, or ``None``. It may stop within its pixels."""
    try:
        if data[_FIRST_FIELD - 4 : _FIRST_FIELD] != b"DICM" or not (spans := _spans(data)):
            return None
        file = Slice(data, spans)
    except (struct.error, ImportError):
        return None
    is_plain = file.get("SamplesPerPixel") == 1 and file.get("BitsAllocated") in (8, 16)
    return file if is_plain and not any(name in file for name in _UNUSUAL) else None


def _spans(data: bytes) -> dict[int, tuple[int, int]] | None:
    """Return where the value of each outermost field lies, up to the pixels."""
    spans: dict[int, tuple[int, int]] = {}
    at, depth, syntax = _FIRST_FIELD, 0, b""
    for _ in range(_MOST_FIELDS):
        group, element, length = _IMPLICIT(data, at)
        if group != _ITEMS and (group == 2 or syntax != _IMPLICIT_SYNTAX):
            _, _, kind, length = _EXPLICIT(data, at)
            if kind in _LONG:
                (length,), at = _LENGTH(data, at + 8), at + 4
            elif kind not in _SHORT:
                return None
        at, tag = at + 8, group << 16 | element
        if not depth:
            spans[tag] = at, at + length
            if tag == _PIXELS:
                is_known = syntax in (_IMPLICIT_SYNTAX, _EXPLICIT_SYNTAX) or syntax.startswith(_JPEG_FAMILY)
                return spans if is_known else None
            if tag == _SYNTAX:
                syntax = data[at : at + length].rstrip(b"\0 ")
        if length == _UNDEFINED:
            depth += 1
        elif group == _ITEMS and element != _ITEM:
            depth -= 1
        else:
            at += length
    return None
