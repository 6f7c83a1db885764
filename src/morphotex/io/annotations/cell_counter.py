"""The marker files of ImageJ's Cell Counter."""

from pathlib import Path
from xml.etree.ElementTree import ParseError, XMLParser, fromstring

from morphotex.errors import InputError
from morphotex.io.annotations.entries import UNNAMED, Annotations, Shape
from morphotex.io.annotations.files import EXPORT_AGAIN


def is_cell_counter(data: bytes) -> bool:
    return b"<CellCounter_Marker_File" in data[:1000]


def add_cell_counter(annotations: Annotations, data: bytes, file: Path) -> None:
    """Add one image's markers. A counter's class is its name, or in older files its number."""
    try:
        document = fromstring(data.lstrip(), XMLParser(encoding="utf-8"))
        entry = annotations.entry(file.stem.removeprefix("CellCounter_"), file)
        entry.alias = document.findtext("Image_Properties/Image_Filename", "").strip()
        for counter in document.iter("Marker_Type"):
            name = counter.findtext("Name", "").strip() or counter.findtext("Type", "").strip() or UNNAMED
            for marker in counter.iter("Marker"):
                x, y = (float(marker.findtext(tag, "")) for tag in ("MarkerX", "MarkerY"))
                entry.shapes.append(Shape(name, (y, x, y, x)))
    except (ParseError, ValueError) as error:
        raise InputError(f"The markers of '{file}' cannot be read ({error}). {EXPORT_AGAIN}") from None
