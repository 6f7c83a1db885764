"""Apply what annotations say beside a class and a box, and report what is not applied."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from morphotex.data.options import DataOptions
from morphotex.data.tables.roles import is_named_as_patient
from morphotex.errors import InputError, abridge, suggest
from morphotex.io.annotations.entries import UNNAMED, Annotations, Entry, Shape
from morphotex.io.tables.cells import as_text, is_missing_number, merge_spellings, name_key, truth

_UNCOUNTED = {"iscrowd", "crowd", "isgroupof", "ignore", "ignored"}
_CONFIDENCES = {"score", "confidence", "conf"}
_ANGLES = {"angle", "rotation", "theta"}
_HEEDED = {"difficult", *_UNCOUNTED, *_CONFIDENCES, *_ANGLES}
#: These change neither a class nor a box.
_IDLE = {"truncated", "occluded", "pose", "numkeypoints", "trackid", "keyframe", "color", "colour"}

_PASSED_OVER = "Crowds, and regions that are marked to be ignored, are neither objects nor background, in {}."
_DIFFICULT = "Objects that are marked difficult count like the others, in {}."
_PREDICTED = "Boxes with a confidence, as a model gives them, are taken as true in {}."

_key = lru_cache(name_key)


def apply_fields(annotations: Annotations, options: DataOptions) -> None:
    """Take classes and patients from the fields that the options name, and mark objects that do not count."""
    entries = annotations.entries.values()
    of_images = _names(entry.fields for entry in entries)
    of_shapes = _names(shape.fields for entry in entries for shape in entry.shapes)
    names = of_images | of_shapes
    label = group = None
    # With a label table, --label and --group name its columns instead.
    if not options.labels and not annotations.has_columns:
        label, group = (name and _find(name, names, annotations) for name in (options.label, options.group))
        inferred = min(filter(is_named_as_patient, of_images), default=None) if options.infer_groups else None
        if group := group or inferred:
            _take_patients(annotations, group, inferred=not options.group)
    heeded = {name for name in of_shapes if _key(name) in _HEEDED} - {label}
    for entry in entries:
        entry.shapes = [_applied(shape, entry, label, heeded) for shape in entry.shapes]
    others = {name for name in names if _key(name) not in _IDLE} - (heeded - of_images) - {label, group}
    said = (fields for entry in entries for fields in (entry.fields, *(each.fields for each in entry.shapes)))
    if unused := others and {name for each in said for name in others & each.keys() if _is_set(each[name])}:
        annotations.notes.append(
            f"These fields of the regions are not used: {abridge(sorted(unused), 12)}. --label or --group "
            "takes the class or the patient from one."
        )


def _names(records: Iterable[Mapping[str, Any]]) -> set[str]:
    return set().union(*records)


def _find(stated: str, names: set[str], annotations: Annotations) -> str:
    for name in (name for name in (stated, *sorted(names)) if name in names and _key(name) == _key(stated)):
        return name
    raise InputError(f"The {annotations.format} regions have no field '{stated}'. {suggest(stated, names)}")


def _is_set(value: Any) -> bool:
    """Tools write a flag that is off as 0, "0", "false" or nothing."""
    return bool(value) and not (isinstance(value, str) and _is_off(value))


@lru_cache
def _is_off(text: str) -> bool:
    return is_missing_number(text) or truth(text) == 0


def _take_patients(annotations: Annotations, name: str, *, inferred: bool) -> None:
    annotations.patient_column, annotations.patients_inferred = name, inferred
    entries = annotations.entries.values()
    for entry in entries:
        cells = (as_text(fields.get(name)) for fields in (entry.fields, *(s.fields for s in entry.shapes)))
        entry.patients = {cell for cell in cells if not is_missing_number(cell)}
    spelling = merge_spellings(patient for entry in entries for patient in entry.patients)
    for entry in entries:
        entry.patients = set(map(spelling.__getitem__, entry.patients))


def _applied(shape: Shape, entry: Entry, label: str | None, heeded: set[str]) -> Shape:
    if label:
        shape = shape._replace(name=str(as_text(shape.fields.get(label, entry.fields.get(label)))) or UNNAMED)
    for name in heeded:
        if not _is_set(shape.fields.get(name)):
            continue
        if _key(name) in _UNCOUNTED:
            shape = shape._replace(counts=False)
        elif _key(name) == "difficult":
            entry.doubts.add(_DIFFICULT)
        elif _key(name) in _CONFIDENCES and truth(as_text(shape.fields[name])) != 1:
            entry.doubts.add(_PREDICTED)
        elif _key(name) in _ANGLES and shape.box:
            raise InputError(
                f"A box of '{entry.image}' has the {name} {shape.fields[name]}, but nothing says in which "
                "unit or about which point. Give its corners as a polygon; or a table with cx, cy, width, "
                "height and angle_deg or angle_rad. If the boxes are not turned, rename the field."
            )
    if not shape.counts:
        entry.doubts.add(_PASSED_OVER)
    return shape
