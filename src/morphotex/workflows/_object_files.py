"""The files that `segment` and `predict` write of an image's objects."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2

from morphotex.image import Image
from morphotex.io.objects import encode_geojson, encode_roi_set
from morphotex.segmentation.overlay import object_overlay
from morphotex.segmentation.polygons import Outline
from morphotex.workflows._picture_names import picture_files

#: The folder and suffix of each kind of file.
_KINDS = {
    "mask": ("masks", ".png"),
    "overlay": ("overlays", ".png"),
    "labels": ("labels", ".tif"),
    "outlines": ("outlines", ".geojson"),
    "rois": ("outlines", ".zip"),
}


def object_files(images: Sequence[str]) -> list[dict[str, Path]]:
    """Return each image's file of each kind, from the output folder."""
    named = [picture_files(Path(where), images, kind, suffix) for kind, (where, suffix) in _KINDS.items()]
    return [dict(zip(_KINDS, own, strict=True)) for own in zip(*named, strict=True)]


def outline_contents(
    image: Image, outlines: Sequence[Outline], only_drawn: Sequence[Outline] = ()
) -> Iterator[tuple[str, bytes]]:
    """Yield the kind and the bytes of each file that shows the outlines."""
    yield "outlines", encode_geojson(outlines)
    yield "rois", encode_roi_set(outlines)
    picture = object_overlay(image, [*only_drawn, *outlines])
    yield "overlay", cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
