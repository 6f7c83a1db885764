"""One RVM fit against fastrvm, with held-out accuracy, log loss and the count of vectors.

Both get the same kernel, at the median-distance width. fastrvm's iterations are capped far below its default
of 10,000, in its favour. ``--full`` adds the peer's slowest fit, which takes a minute by itself.
"""

import sys
from functools import cache

import cv2
import numpy as np
from fastrvm import RVC
from scipy.spatial.distance import pdist
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from benchmarks.timing import Row, cpu_seconds, print_rows, real_data
from morphotex.descriptors import LBP
from morphotex.learners import RVMClassifier

TILE = 64
#: Training rows: (splits, the peer's cap, the target). A cap of 100 leaves the peer unfinished at 3,000.
SIZES = {200: (20, 100, 10), 1000: (3, 100, 10), 3000: (1, 300, 20)}


@cache
def texture_tiles():
    """Return rooted LBP histograms of KTH-TIPS tiles, two classes of alternate materials, and the images."""
    tiles, labels, images = [], [], []
    folders = sorted(path for path in real_data("kth_tips").iterdir() if path.is_dir())
    for label, folder in enumerate(folders):
        for path in sorted(folder.glob("*.png")):
            image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            for row, column in np.ndindex(image.shape[0] // TILE, image.shape[1] // TILE):
                tiles.append(image[row * TILE :, column * TILE :][:TILE, :TILE].copy())
                labels.append(label % 2)
                images.append(str(path))
    histograms = LBP(points=8, radius=1, mapping="raw").fit_transform(tiles)
    return np.sqrt(histograms, dtype=float), np.array(labels), np.unique(images, return_inverse=True)[1]


def textures(size, seed):
    X, y, images = texture_tiles()
    rng = np.random.default_rng(seed)
    tested = rng.permutation(images.max() + 1)[images] % 3 == 0
    train = rng.choice(np.flatnonzero(~tested), size, replace=False)
    return X[train], y[train], X[tested], y[tested]


def synthetic(size, seed):
    X, y = make_classification(
        size + 2000, 60, n_informative=10, n_redundant=10, flip_y=0.05, random_state=seed
    )
    X = scale(X)
    return X[:size], y[:size], X[size:], y[size:]


def measure(model, split, repeats):
    """Return the CPU seconds of a fit, the held-out accuracy and log loss, and the count of vectors."""
    X, y, X_test, y_test = split
    seconds = cpu_seconds(lambda: model.fit(X, y), repeats=repeats, warm_up=False)
    probabilities = model.predict_proba(X_test)
    vectors = len(model.relevance_ if isinstance(model, RVC) else model.support_)
    return seconds, np.mean(probabilities.argmax(axis=1) == y_test), log_loss(y_test, probabilities), vectors


def rows(full=False):
    RVMClassifier().fit(*synthetic(50, 0)[:2])  # Compiles.
    for name, make in (("LBP tiles", textures), ("synthetic", synthetic)):
        for size, (count, cap, target) in SIZES.items():
            if size == 3000 and make is synthetic and not full:
                continue
            peers, ours = [], []
            for split in (make(size, seed) for seed in range(count)):
                gamma = 0.5 / np.median(pdist(split[0])) ** 2
                peers.append(measure(RVC(gamma=gamma, max_iter=cap), split, 2 if size == 200 else 1))
                ours.append(measure(RVMClassifier(gamma=gamma, balanced=False), split, 2))
            peer, our = np.mean(peers, axis=0), np.mean(ours, axis=0)
            agreement = (
                f"peer / ours: accuracy {peer[1]:.3f} / {our[1]:.3f}; log loss {peer[2]:.3f} / {our[2]:.3f}; "
                f"vectors {peer[3]:.0f} / {our[3]:.0f}"
            )
            yield Row(
                f"RVM fit, {name}, n = {size:,}", f"fastrvm, cap {cap}", peer[0], our[0], target, agreement
            )


if __name__ == "__main__":
    print_rows(rows(full="--full" in sys.argv))
