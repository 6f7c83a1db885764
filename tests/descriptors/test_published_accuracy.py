"""LBP under the protocol of Mehta and Egiazarian (2016), against scikit-image's scores."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel

from morphotex.descriptors import LBP
from morphotex.io.images import decode_image


@pytest.fixture(scope="module")
def textures(real_data):
    paths = sorted((real_data / "kth_tips").glob("*/*.png"))
    return [decode_image(path.read_bytes()).standard() for path in paths], np.array(
        [path.parent.name for path in paths]
    )


@pytest.mark.parametrize(("mapping", "percent"), [("raw", 92.0), ("u2", 89.5), ("riu2", 83.2)])
def test_nearest_neighbour_on_kth_tips(textures, mapping, percent):
    images, labels = textures
    closeness = additive_chi2_kernel(LBP(8, 1, mapping).transform(images))
    classes, random, scores = labels.reshape(9, 81), np.random.default_rng(0), []
    # Ten splits leave the mean uncertain by half a point, so there are more.
    for _ in range(50):
        known = random.permuted(np.broadcast_to(np.arange(81) < 40, classes.shape), axis=1).ravel()
        nearest = closeness[~known][:, known].argmax(axis=1)
        scores.append(100 * np.mean(labels[known][nearest] == labels[~known]))
    print(f"{mapping}: {np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}")
    assert np.mean(scores) == pytest.approx(percent, abs=1.5)
