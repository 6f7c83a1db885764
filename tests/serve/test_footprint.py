import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from morphotex.io.image_ref import ImageRef
from morphotex.io.images import read_header
from morphotex.serve.answers import image_answer
from morphotex.serve.footprint import Footprint
from morphotex.serve.memory import peak_of
from tests.studies import cross_validated, texture

GREY = cv2.resize(texture(2, 0), (2000, 1200))
COLOUR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])


def saved(write, *arguments, **options):
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def with_text_behind(png):
    chunk = b"zTXt" + b"key\0\0" + zlib.compress(b"a" * 7_000_000)
    return (
        png[:-12]
        + 30 * (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))
        + png[-12:]
    )


FILES = {
    "compressed text": lambda: with_text_behind(cv2.imencode(".png", COLOUR)[1].tobytes()),
    "JPEG": lambda: saved(Image.fromarray(COLOUR).save, "JPEG"),
    "palette": lambda: saved(Image.fromarray(GREY).convert("P").save, "PNG", compress_level=1),
    "16-bit grey": lambda: saved(tifffile.imwrite, GREY * np.uint16(16)),
    "float colour": lambda: saved(tifffile.imwrite, COLOUR.astype(np.float32), photometric="rgb"),
    "premultiplied": lambda: saved(tifffile.imwrite, np.dstack([COLOUR // 2, GREY]), extrasamples=[1]),
}


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    recipe, place = ("task=segment", "segment=otsu", "evaluation.folds=2"), tmp_path_factory.mktemp("masks")
    model = cross_validated(None, *recipe, workspace=place, masks="{stem}_mask.png").model
    return model, Footprint(model)


@pytest.mark.parametrize("kind", FILES)
def test_the_bound_from_a_header_holds_and_is_not_wasteful(segmenter, kind):
    (model, footprint), content = segmenter, FILES[kind]()
    footprint.tighten(header := read_header(content), 10**9)
    held = peak_of(lambda: image_answer(model, "", ImageRef(content), picture=True))
    assert held < footprint.of(header, None) < 3 * held
