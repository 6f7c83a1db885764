import threading
import tracemalloc
from contextlib import ExitStack

import cv2
import numpy as np
import pytest
from PIL import Image

from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef


def has_to_wait(ref, **work):
    """Say whether another thread is kept from opening an image while this one holds two like it."""
    entered = threading.Event()

    def enter():
        with ref.room(**work):
            entered.set()

    with ExitStack() as held:
        for _ in range(2):
            held.enter_context(ref.room(**work))
        (thread := threading.Thread(target=enter)).start()
        waited = not entered.wait(1)
    thread.join()
    return waited and entered.is_set()


@pytest.mark.parametrize(
    ("side", "segmenting", "waits"),
    [(2000, True, False), (4400, False, False), (4400, True, True), (6000, False, True)],
)
def test_only_large_pictures_wait_for_each_other(tmp_path, side, segmenting, waits):
    image = np.zeros((side, side, 3), np.uint8)
    image[:300] = np.random.default_rng(0).integers(0, 255, image[:300].shape, np.uint8)
    cv2.imwrite(str(file := tmp_path / "a.jpg"), image)
    assert has_to_wait(ImageRef(file), segmenting=segmenting) == waits


@pytest.mark.parametrize(("mode", "most"), [("1", 5), ("L", 5), ("P", 9), ("RGB", 9)])
def test_reading_a_mask_takes_a_few_bytes_a_pixel(tmp_path, mode, most):
    drawn = cv2.circle(np.zeros((2000, 2000, 3), np.uint8), (900, 900), 500, (255, 204, 204), -1)
    Image.fromarray(drawn).convert(mode, dither=Image.Dither.NONE).save(file := tmp_path / "mask.png")
    tracemalloc.start()
    try:
        mask = ImageRef(drawn, file).read_mask(Decoding())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.array_equal(mask.array, drawn.any(axis=2))
    assert peak < most * mask.array.size
