"""A whole detection against scikit-image's HOG of each window of the same scan, on a 768 x 512 image."""

from functools import partial

import cv2
import numpy as np
from skimage.feature import hog

from benchmarks.timing import Row, cpu_seconds, print_rows, real_data
from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions
from morphotex.data.regions.samples import as_detection_samples
from morphotex.detection import WindowDetector
from morphotex.detection.pyramid import lattices
from morphotex.io.images import decode_image
from morphotex.pixels import to_grey

#: The loop is timed on every so-manyth window, and its time multiplied.
EVERY = 10


def window_loop(image, windows):
    """Describe each window by the kidney paper's 144 values, the cheapest HOG; classify nothing."""
    grey = to_grey(image)
    for top, left, bottom, right in windows:
        hog(cv2.resize(grey[top:bottom, left:right], (64, 64)), 9, (16, 16), (4, 4))


def rows():
    root = real_data("bccd")
    dataset = read_dataset(DataOptions(path=root, regions="Annotations"), samples_dir=root)
    *training, held_out = as_detection_samples(dataset, "WBC").samples[:31]
    images = [decode_image(sample.path.read_bytes()).standard() for sample in training]
    boxes = [[box for _, box in sample.boxes] for sample in training]
    image = cv2.copyMakeBorder(
        decode_image(held_out.path.read_bytes()).standard(), 0, 32, 0, 128, cv2.BORDER_REPLICATE
    )
    for name, features in (("HOG", ["hog"]), ("HOG, Haar and colour", ["hog", "haar", "colour"])):
        detector = WindowDetector(features).fit(images, boxes)
        scan = [lattice.boxes(np.arange(len(lattice))) for lattice in lattices(image.shape, detector.shapes_)]
        windows = np.vstack(scan).round().astype(int)
        loop = partial(window_loop, image, windows[::EVERY])
        yield Row(
            f"Detect white cells, {name}, 768 x 512",
            f"scikit-image HOG of each window (1 in {EVERY} timed)",
            EVERY * cpu_seconds(loop, repeats=2, warm_up=False),
            cpu_seconds(partial(detector.detect, image), repeats=10),
            20,
            f"the same {len(windows):,} windows; only ours classifies them",
        )


if __name__ == "__main__":
    print_rows(rows())
