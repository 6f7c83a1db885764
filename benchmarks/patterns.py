"""Local patterns against scikit-image, vectorised NumPy, and our own LBP where no peer has them."""

from functools import partial

import numpy as np
from skimage.feature import local_binary_pattern

from benchmarks.images import timing_images
from benchmarks.timing import Row, cpu_seconds, print_rows
from morphotex.descriptors import BRINT, CLBP, LBP, LDP, LTP, NRLBP, DisSM, LTrP, MLTrP
from morphotex.descriptors.patterns.histograms import bins
from morphotex.descriptors.patterns.sampling import SQUARE

RINGS = [(8, 1, "raw", "default"), (16, 2, "riu2", "uniform"), (24, 3, "riu2", "uniform")]


def scikit_image_lbp(image, points, radius, method):
    codes = local_binary_pattern(image, points, radius, method)[radius:-radius, radius:-radius]
    length = 2**points if method == "default" else points + 2
    return np.bincount(codes.astype(np.intp).ravel(), minlength=length) / codes.size


def numpy_mltrp(image):
    values = image.astype(np.int32)
    centre = values[1:, :-1]
    h, v, d = values[1:, 1:] - centre, values[:-1, :-1] - centre, values[:-1, 1:] - centre
    west, south, back = (each.view(np.uint8) for each in (h < 0, v < 0, d < 0))
    directions, sizes = (west ^ south) + 2 * south + 4 * back, h * h + v * v + d * d
    rows, columns = directions.shape
    around = [np.s_[1 + r : rows - 1 + r, 1 + c : columns - 1 + c] for r, c in SQUARE]

    def codes(bits):
        return sum(bit.view(np.uint8) * np.uint8(1 << place) for place, bit in enumerate(bits))

    own = directions[1:-1, 1:-1].astype(np.uint16) * 256
    counts = np.empty((8, 8, 256))
    for other in range(8):
        keys = own + codes(directions[shift] == other for shift in around)
        counts[:, other] = np.bincount(keys.ravel(), minlength=2048).reshape(8, 256)
    magnitudes = codes(sizes[shift] >= sizes[1:-1, 1:-1] for shift in around)
    raw = np.vstack([counts[~np.eye(8, dtype=bool)], np.bincount(magnitudes.ravel(), minlength=256)])
    return (raw @ np.eye(59)[bins(8, "u2").table]).ravel() / own.size


def against_scikit_image(name, image):
    for points, radius, mapping, method in RINGS:
        ours = partial(LBP(points, radius, mapping).describe, image)
        theirs = partial(scikit_image_lbp, image, points, radius, method)
        moved = np.abs(ours() - theirs()).sum() / 2
        yield Row(
            f"LBP ({points}, {radius}), {name}",
            "scikit-image",
            cpu_seconds(theirs, repeats=2, warm_up=False),
            cpu_seconds(ours),
            20,
            f"{moved:.2%} of votes differ",
        )


def against_our_lbp(name, image):
    """Give the slowest of the rest, each against LBP's time for as many sampled neighbours."""
    ring_patterns = {8: [LTrP(), MLTrP()], 16: [DisSM(16, 2)], 24: []}
    found = []
    for points, radius, *_ in RINGS:
        lbp = cpu_seconds(partial(LBP(points, radius, "riu2").describe, image))
        rivals = [
            LTP(points, radius, mapping="riu2"),
            *(kind(points, radius) for kind in (CLBP, BRINT, NRLBP)),
        ]
        for rival in rivals + ring_patterns[points] + [LDP()] * (points == 8):
            rings = 4 if isinstance(rival, LDP) else 1
            job = f"Slowest other pattern: {type(rival).__name__} ({points}, {radius}), {name}"
            seconds = cpu_seconds(partial(rival.describe, image))
            found.append(Row(job, "our LBP, as many neighbours", rings * lbp, seconds, 1 / 4))
    return min(found, key=lambda row: row.ratio)


def rows():
    for name, image in timing_images().items():
        yield from against_scikit_image(name, image)
        ours, theirs = partial(MLTrP().describe, image), partial(numpy_mltrp, image)
        agreement = f"largest difference {np.abs(ours() - theirs()).max():.0e}"
        yield Row(f"MLTrP, {name}", "vectorised NumPy", cpu_seconds(theirs), cpu_seconds(ours), 4, agreement)
        yield against_our_lbp(name, image)


if __name__ == "__main__":
    print_rows(rows())
