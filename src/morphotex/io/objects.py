"""Numbered objects as the files that other programs open: a label image, GeoJSON and an ImageJ ROI set."""

import json
import re
import zipfile
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import numpy as np
import tifffile
from roifile import ROI_TYPE, ImagejRoi

from morphotex.io.own_outputs import GEOJSON_HEAD, SOFTWARE
from morphotex.segmentation.polygons import Outline

#: The steps of a Java path, in which ImageJ stores a shape of several rings.
_MOVE, _LINE, _CLOSE = 0, 1, 4


def encode_labels(labels: np.ndarray) -> bytes:
    """Return a TIFF of each pixel's object number: 16 bits deep, or 32 if the numbers need it."""
    depth = np.uint16 if labels.max() < 2**16 else np.uint32
    tifffile.imwrite(
        file := BytesIO(),
        labels.astype(depth),
        byteorder="<",
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        software=SOFTWARE,
        metadata=None,
        maxworkers=1,
    )
    return file.getvalue()


def encode_geojson(outlines: Iterable[Outline]) -> bytes:
    """Return the objects as QuPath's detections, each named by its number."""
    features = ",\n".join(json.dumps(_feature(outline), separators=(",", ":")) for outline in outlines)
    return GEOJSON_HEAD + f'"features":[\n{features}\n]}}\n'.encode()


def _feature(outline: Outline) -> dict[str, Any]:
    polygons = [[ring.tolist() for ring in polygon] for polygon in outline.polygons]
    kind, coordinates = ("Polygon", polygons[0]) if len(polygons) == 1 else ("MultiPolygon", polygons)
    properties: dict[str, Any] = {"objectType": "detection", "name": str(outline.number)}
    if outline.label is not None:
        properties["classification"] = {"name": outline.label, "color": outline.colour}
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def encode_roi_set(outlines: Iterable[Outline]) -> bytes:
    """Return a ZIP file for ImageJ's ROI Manager. Each ROI is named by its number and any class."""
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.comment = SOFTWARE.encode()
        for outline in outlines:
            roi = _roi(outline)
            # An entry made thus has a fixed date, so the same objects give the same bytes.
            archive.writestr(zipfile.ZipInfo(re.sub(r"[^\w -]", "_", roi.name) + ".roi"), roi.tobytes())
    return file.getvalue()


def _roi(outline: Outline) -> ImagejRoi:
    corners = np.concatenate(rings := outline.rings)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    name = str(outline.number) if outline.label is None else f"{outline.number} {outline.label}"
    roi = ImagejRoi(name=name, top=top, left=left, bottom=bottom, right=right)
    roi.stroke_color = bytes((255, *outline.colour))
    # A plain ROI holds 16-bit coordinates.
    if len(rings) == 1 and max(right, bottom) < 2**15:
        roi.roitype, roi.integer_coordinates = ROI_TYPE.TRACED, corners[:-1] - (left, top)
        roi.n_coordinates = len(corners) - 1
        return roi
    path = []
    for ring in rings:
        steps = np.r_[_MOVE, np.full(len(ring) - 2, _LINE)]
        path += [np.column_stack([steps, ring[:-1]]).ravel(), np.array([_CLOSE])]
    roi.roitype, roi.multi_coordinates = ROI_TYPE.RECT, np.concatenate(path).astype(np.float32)
    roi.shape_roi_size = len(roi.multi_coordinates)
    return roi
