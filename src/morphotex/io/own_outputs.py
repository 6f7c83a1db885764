"""Recognise what Morphotex wrote by its content, so that it is known under any name and in any workspace."""

import csv
import os
import re
import zlib
from collections.abc import Collection
from pathlib import Path

#: The Software tag of our TIFF files and the comment of our ZIP files. Other programs drop it.
SOFTWARE = "Morphotex"
GEOJSON_HEAD = b'{"type":"FeatureCollection","generator":"Morphotex",'
_PNG = b"\x89PNG\r\n\x1a\n"
_AFTER_PNG_HEADER = 33
#: A private chunk that is marked unsafe to copy, so an editor that changes the pixels drops it.
_CHUNK = b"moTXMorphotex"
_MARK = (len(_CHUNK) - 4).to_bytes(4) + _CHUNK + zlib.crc32(_CHUNK).to_bytes(4)
_HEAD, _PDF_TAIL = 2048, 65536
_ZIP_TAIL = len(SOFTWARE).to_bytes(2, "little") + SOFTWARE.encode()
#: In a TIFF that begins with its directory: where the text of a Software tag as long as ours lies.
_TIFF_SOFTWARE = re.compile(rb"II\*\0\x08\0\0\0..(?:.{12}){,20}?\x31\x01\x02\0\x0a\0\0\0(....)", re.DOTALL)
_DOCUMENTS = re.compile(
    rb"\s*<!doctype html>.*: Morphotex report</title>"
    rb"|<\?xml .*<dc:title>Morphotex</dc:title>"
    rb'|\{\r?\n( "[^\n]*\{\r?\n)?( +"\w+": [-\w.]+,\r?\n)+ +"high": ',  # The file of --metrics.
    re.DOTALL,
)
#: How the tables of ``compare`` begin.
_FIGURES = re.compile(rb"run,run_id,metric,value,|series,kind,class,|(site,)?characteristic,total[,\n]")
#: How the tables of ``predict`` and ``segment`` begin.
_HEADERS = re.compile(
    r"sample,(predicted,(p_.*,)?)?status,message(,|$)|sample,object,kind,row,column,on_border,", re.DOTALL
)
_FEATURE_VALUE = re.compile(r"(-?\d+\.\d+|-?[\d.]+e[-+]\d+|-?inf)?")
_SWEEP_PLOT = re.compile(r"(^|/)sweeps/[^/]+/[^/]+\.svg$")
_EXPORT = ("model.json", "origin.json")


def marked(content: bytes) -> bytes:
    """Return a PNG with our mark in it; other formats say in their own way that they are ours."""
    if not content.startswith(_PNG):
        return content
    return content[:_AFTER_PNG_HEADER] + _MARK + content[_AFTER_PNG_HEADER:]


def is_own_output(path: str | Path) -> bool:
    """Tell a picture, plot, report, table or set of outlines that Morphotex wrote."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each file triples the time)
            head = file.read(_HEAD)
            if head.startswith(b"%PDF"):
                file.seek(max(file.seek(0, os.SEEK_END) - _PDF_TAIL, 0))
                return b"/Creator (Morphotex)" in file.read()
            if head.startswith(b"PK"):
                file.seek(max(file.seek(0, os.SEEK_END) - len(_ZIP_TAIL), 0))
                return file.read() == _ZIP_TAIL
            if software := _TIFF_SOFTWARE.match(head):
                file.seek(int.from_bytes(software[1], "little"))
                return file.read(len(SOFTWARE)) == SOFTWARE.encode()
        if head.startswith(_PNG):
            return head.startswith(_MARK, _AFTER_PNG_HEADER)
        if head.startswith(b"sample,"):
            with Path(path).open(encoding="utf-8", newline="") as text:
                return _is_own_table(next(rows := csv.reader(text)), next(rows, []))
        if head.startswith(b"PAR1"):
            from pyarrow.parquet import read_schema

            return _is_own_table(read_schema(path).names, [])
    except (OSError, ValueError, csv.Error):
        return False
    return bool(head.startswith(GEOJSON_HEAD) or _DOCUMENTS.match(head) or _FIGURES.match(head))


def own_outputs(root: Path, names: Collection[str]) -> set[str]:
    """Return those of the files under ``root`` that are our outputs, or belong to an exported model."""
    folders = (name.removesuffix(_EXPORT[0]) for name in names if name.endswith(f"/{_EXPORT[0]}"))
    exports = {folder for folder in folders if folder + _EXPORT[1] in names}
    found = {
        name
        for name in names
        if is_own_output(f"{root}/{name}")
        or (name[: name.rfind("/") + 1] in exports and name.endswith((".json", ".npz")))
    }
    # A sweep's table has no fixed columns, but lies beside its plot.
    tables = {name.removesuffix(".svg") + ".csv" for name in found if _SWEEP_PLOT.search(name)}
    return found | {name for name in tables if name in names}


def _is_own_table(header: list[str], first_row: list[str]) -> bool:
    if _HEADERS.match(",".join(header)):
        return True
    keys = 3 if header[1:3] == ["label", "group"] else 1
    names, values = header[keys:], first_row[keys:]
    # A table of features: each is named BLOCK.FEATURE, and is written with a decimal point.
    return (
        header[:1] == ["sample"]
        and bool(names)
        and all("." in name for name in names)
        and all(map(_FEATURE_VALUE.fullmatch, values))
    )
