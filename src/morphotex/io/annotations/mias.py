"""The list of films that comes with the mini-MIAS mammograms."""

import re
from pathlib import Path

from morphotex.io.annotations.entries import Annotations, Shape
from morphotex.io.annotations.files import filled_lines
from morphotex.io.annotations.geometry import centred

_LINE = re.compile(r"(mdb\d{3})\s+[FGD]\s+[A-Z]{4}(?:\s+([BM]))?(?:\s+(\d+)\s+(\d+)\s+(\d+))?")
_SEVERITIES = {"B": "benign", "M": "malignant"}


def read_mias(text: str, file: Path) -> Annotations:
    """Read the lines that describe films, and pass over the prose round them."""
    annotations = Annotations("mini-MIAS", upwards=True, patient_column="film")
    for _, line in filled_lines(text):
        if match := _LINE.match(line):
            film, severity, *circle = match.groups()
            entry = annotations.entry(film, file)
            entry.size, entry.patients = (1024, 1024), {f"patient {(int(film[3:]) + 1) // 2:03}"}
            if severity:
                x, y, radius = (int(value or 0) for value in circle)
                box = centred(x + 0.5, y + 0.5, 2 * radius, 2 * radius) if radius else None
                entry.shapes.append(Shape(_SEVERITIES[severity], box))
    return annotations
