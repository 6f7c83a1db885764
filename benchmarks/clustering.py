"""Cluster every pixel of a 768 x 512 colour image, from the same start as each peer."""

import cv2
import numpy as np
from skimage import data

from benchmarks.timing import Row, cpu_seconds, print_rows
from morphotex.learners import FuzzyCMeans, KMeans, MeanShift

K = 3


def stained_pixels():
    """Return the pixels of scikit-image's stained tissue, extended by reflection, on the scale 0..1."""
    image = np.pad(data.immunohistochemistry(), ((0, 0), (0, 256), (0, 0)), mode="symmetric")
    return image.reshape(-1, 3).astype(np.float32) / 255


def timed_once(job):
    """Return the CPU time and the result of a slow job."""
    results = []
    return cpu_seconds(lambda: results.append(job()), repeats=1, warm_up=False), results[0]


def kmeans_rows(pixels, start):
    ours = KMeans(K, init=start)
    euclidean = cpu_seconds(lambda: ours.fit(pixels))
    labels = np.square(pixels[:, None] - start).sum(axis=2).argmin(axis=1).astype(np.int32)[:, None]
    until_settled = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 100, 0)

    def peer():
        return cv2.kmeans(pixels, K, labels.copy(), until_settled, 1, cv2.KMEANS_USE_INITIAL_LABELS)[0]

    agreement = f"objective {ours.inertia_ / peer():.6f} of the peer's"
    yield Row("k-means, k = 3", "`cv2.kmeans`", cpu_seconds(peer, repeats=3), euclidean, 3, agreement)
    for distance in ("cityblock", "cosine"):
        other = KMeans(K, distance, init=start)
        seconds = cpu_seconds(lambda other=other: other.fit(pixels))
        rounds = f"{other.n_iter_} rounds against {ours.n_iter_}"
        yield Row(f"k-means, {distance}", "our Euclidean", euclidean, seconds, 1 / 3, rounds)


def fuzzy_row(pixels, start, rounds=25):
    from skfuzzy import cmeans

    ours = FuzzyCMeans(K, max_iter=rounds, tol=0, init=start)
    seconds = cpu_seconds(lambda: ours.fit(pixels))
    closeness = 1 / (np.square(pixels[:, None] - start).sum(axis=2, dtype=float).T + 1e-30)
    memberships = closeness / closeness.sum(axis=0)
    peer_seconds, result = timed_once(lambda: cmeans(pixels.T, K, 2, 0, rounds, init=memberships))
    agreement = f"objective {ours.objective_ / result[4][-1]:.6f} of the peer's"
    return Row(f"Fuzzy c-means, {rounds} rounds", "scikit-fuzzy", peer_seconds, seconds, 80, agreement)


def mean_shift_row(pixels, bandwidth=0.1):
    from sklearn import cluster

    ours = MeanShift(bandwidth)
    seconds = cpu_seconds(lambda: ours.fit(pixels), repeats=2)
    peer_seconds, peer = timed_once(
        lambda: cluster.MeanShift(bandwidth=bandwidth, bin_seeding=True).fit(pixels)
    )
    agreement = (
        f"{len(ours.cluster_centers_)} modes against {len(peer.cluster_centers_)}; "
        f"{np.mean(ours.labels_ == peer.labels_):.2%} of labels equal"
    )
    return Row(f"Mean shift, bandwidth {bandwidth}", "scikit-learn", peer_seconds, seconds, 20, agreement)


def rows():
    pixels = stained_pixels()
    start = pixels[np.random.default_rng(0).choice(len(pixels), K)]
    yield from kmeans_rows(pixels, start)
    yield fuzzy_row(pixels, start)
    yield mean_shift_row(pixels)


if __name__ == "__main__":
    print_rows(rows())
