import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from morphotex.audit.copies import Fingerprints, copies
from morphotex.extraction.summaries import summarise
from tests.audit.runs import cell, recompressed
from tests.studies import texture


def prints(images):
    records = np.concatenate([summarise(np.ascontiguousarray(image)) for image in images])
    return Fingerprints.of(records, np.arange(len(records)))


@given(
    st.integers(0, 3),
    st.booleans(),
    st.sampled_from([64, 80, 96, 150]),
    st.integers(50, 95),
    st.integers(0, 7),
)
def test_a_copy_is_found_however_it_was_turned_resized_and_saved(turns, mirrored, side, quality, which):
    images = [texture(3, seed, side=96) for seed in range(8)]
    turned = np.rot90(images[which][::-1] if mirrored else images[which], turns)
    copy = recompressed(cv2.resize(turned.copy(), (side, side), interpolation=cv2.INTER_AREA), quality)
    assert copies(prints([*images, copy])).tolist() == [[which, 8]]
    assert copies(prints([copy]), prints(images)).tolist() == [[0, which]]


def stripes(rng):
    down, across = np.indices((96, 96))
    waves = np.sin((0.8 * down + 0.6 * across) / 2.2 + rng.uniform(0, 6.3))
    return (128 + 60 * waves + rng.normal(0, 5, waves.shape)).astype(np.uint8)


def lesion_on_one_background(rng):
    image = texture(3, 0, side=128)
    return cv2.circle(image, rng.integers(20, 108, 2).tolist(), 5, 255, -1)


LOOK_ALIKES = {
    "centred cells": cell,
    "cells of one size": lambda rng: cell(rng, radius=0.25),
    "large cells with faint noise": lambda rng: cell(rng, side=256, noise=3),
    "tiny cells": lambda rng: cell(rng, side=28),
    "stripes": stripes,
    "one background": lesion_on_one_background,
    "flat": lambda rng: np.full((40, 40, 3), rng.integers(256, size=3), np.uint8),
    "nearly flat": lambda rng: rng.integers(127, 130, (64, 64), dtype=np.uint8),
}


@pytest.mark.parametrize("count", [4, 40])
@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_look_alikes_are_not_copies_but_a_mirror_image_is(kind, count):
    rng = np.random.default_rng(0)
    images = [LOOK_ALIKES[kind](rng) for _ in range(count)]
    assert copies(prints([*images, images[1][:, ::-1]])).tolist() == [[1, count]]


def test_handwritten_digits_are_not_copies():
    assert not len(copies(prints((load_digits().images[:300] * 15).astype(np.uint8))))
