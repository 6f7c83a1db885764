"""Tell the format of each annotation file, and read it."""

import json
from pathlib import Path
from typing import NamedTuple

from morphotex.errors import InputError
from morphotex.io.annotations.answers import add_answers, are_answers
from morphotex.io.annotations.cell_counter import add_cell_counter, is_cell_counter
from morphotex.io.annotations.coco import add_coco
from morphotex.io.annotations.entries import Annotations, OtherFormatError
from morphotex.io.annotations.files import EXPORT_AGAIN, TextFiles
from morphotex.io.annotations.labelme import add_labelme
from morphotex.io.annotations.mias import read_mias
from morphotex.io.annotations.voc import add_voc, check_corners
from morphotex.io.annotations.yolo import is_yolo, read_yolo
from morphotex.io.folders import is_clutter, walk


class Found(NamedTuple):
    """The annotations of each format that is there, the one that can say most first, and the other files."""

    formats: list[Annotations]
    unread: list[Path]


def read_annotations(path: Path, encoding: str | None = None) -> Found | None:
    """Read a regions file, or a folder of them. A file that may be a table gives ``None``."""
    reader = TextFiles(encoding)
    if path.is_dir():
        found = _read_files([path / name for name in walk(path, is_clutter)], path, reader)
    elif path.suffix.lower() in (".xml", ".json"):
        found = _read_files([path], path.parent, reader)
    elif path.suffix.lower() == ".txt" and (mias := read_mias(reader.read(path), path)).entries:
        found = Found([mias], [])
    else:
        return None
    for annotations in found.formats:
        annotations.notes += reader.notes(annotations.files)
    return found


def _read_files(files: list[Path], root: Path, reader: TextFiles) -> Found:
    labelme, coco = Annotations("LabelMe"), Annotations("COCO")
    voc = Annotations("Pascal VOC", image_folder="JPEGImages")
    counter, answers = Annotations("Cell Counter", points=True), Annotations("Morphotex")
    yolo_texts, unread, causes = {}, [], []
    for file in files:
        suffix = file.suffix.lower()
        try:
            if suffix == ".xml":
                if is_cell_counter(data := reader.document(file)):
                    add_cell_counter(counter, data, file)
                else:
                    add_voc(voc, data, file)
            elif suffix == ".json":
                _add_json(labelme, coco, answers, reader.document(file), file)
            elif suffix == ".txt" and is_yolo(file, text := reader.read(file)):
                yolo_texts[file] = text
            elif suffix == ".txt":
                unread.append(file)
        except OtherFormatError as error:
            unread.append(file)
            causes.append(str(error))
    check_corners(voc, root)
    yolo = read_yolo(yolo_texts, root, reader)
    formats = [each for each in (labelme, voc, coco, yolo, answers) if each.entries]
    formats = formats or [counter] * bool(counter.entries)  # Points and boxes do not mix.
    if not formats:
        raise OtherFormatError(
            causes[0]
            if causes
            else f"'{root}' holds no Pascal VOC (.xml), COCO or LabelMe (.json) or YOLO (.txt) annotations. "
            "Give the folder that does, or a table of boxes."
        )
    return Found(formats, unread)


def _add_json(labelme: Annotations, coco: Annotations, answers: Annotations, data: bytes, file: Path) -> None:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        is_ours = not data.strip() or any(key in data for key in (b'"shapes"', b'"images"', b'"annotations"'))
        kind = InputError if is_ours else OtherFormatError
        raise kind(f"'{file}' is not valid JSON ({error}). {EXPORT_AGAIN}") from None
    if isinstance(document, dict) and isinstance(document.get("shapes"), list):
        add_labelme(labelme, document, file)
    elif are_answers(document):
        add_answers(answers, document, file)
    else:
        add_coco(coco, document, file)
