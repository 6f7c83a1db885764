"""HOG and co-occurrence features against OpenCV 4, scikit-image and mahotas."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import mahotas
import numpy as np
from skimage.feature import graycomatrix, graycoprops, hog

from benchmarks.images import timing_images
from benchmarks.timing import Row, cpu_seconds, print_rows
from morphotex.descriptors import GLCM
from morphotex.descriptors.hog import cell_histograms, normalised_blocks

OPENCV_4 = """
import json, sys, cv2, numpy as np
from benchmarks.timing import cpu_seconds

seconds = {}
for name, image in np.load(sys.argv[1]).items():
    descriptor = cv2.HOGDescriptor(image.shape[::-1], (16, 16), (8, 8), (8, 8), 9)
    seconds[name] = cpu_seconds(lambda: descriptor.compute(image))
print(json.dumps([cv2.__version__, seconds]))
"""


def opencv_4_seconds(images):
    """Time OpenCV's HOG in an environment of its own, since version 5 has dropped it."""
    packages = ["--with", "opencv-python-headless<5", "--with", "threadpoolctl"]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "images.npz", **images)
        command = ["uv", "run", "--isolated", "--no-project", "--python", sys.executable, *packages]
        output = subprocess.check_output([*command, "python", "-c", OPENCV_4, file], text=True)
    return json.loads(output)


def our_hog(image):
    return normalised_blocks(cell_histograms(image, 8), 2).ravel()


def hog_rows(images):
    version, opencv = opencv_4_seconds(images)
    for name, image in images.items():
        theirs = partial(hog, image, 9, (8, 8), (2, 2))
        ours = cpu_seconds(partial(our_hog, image))
        agreement = f"largest difference {np.abs(our_hog(image) - theirs()).max():.0e}"
        yield Row(f"HOG, {name}", f"OpenCV {version}", opencv[name], ours, 5, "it interpolates votes")
        yield Row(f"HOG, {name}", "scikit-image", cpu_seconds(theirs, repeats=2), ours, 50, agreement)


def scikit_image_glcm(grey, levels):
    matrices = graycomatrix(grey, [1], np.pi / 4 * np.arange(4), levels, symmetric=True, normed=True)
    names = ["contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation"]
    return [graycoprops(matrices, name) for name in names]


def glcm_row(name, image, levels):
    """The peers get the image already quantised; our time includes that step."""
    grey = image // (256 // levels)
    peers = {
        "scikit-image, 6 features": partial(scikit_image_glcm, grey, levels),
        "mahotas": partial(mahotas.features.haralick, grey, use_x_minus_y_variance=True),
    }
    seconds, peer = min((cpu_seconds(job), peer) for peer, job in peers.items())
    ours = partial(GLCM(levels, angles="mean").describe, image)
    gap = np.abs(ours() / peers["mahotas"]().mean(axis=0) - 1).max()
    return Row(
        f"GLCM, {levels} levels, {name}", peer, seconds, cpu_seconds(ours), 2, f"{gap:.0e} from mahotas"
    )


def rows():
    images = timing_images()
    yield from hog_rows(images)
    for name, image in images.items():
        for levels in (32, 256):
            yield glcm_row(name, image, levels)


if __name__ == "__main__":
    print_rows(rows())
