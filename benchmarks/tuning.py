"""A tuned segmenter beside its defaults on small sets, where a search overfits: python -m benchmarks.tuning

Further arguments are overrides, such as ``segment=fcm`` or ``search.margin=0``.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import tifffile

from benchmarks.timing import print_table, real_data
from tests.studies import cross_validated, save_image

IMAGES = 31
#: Mixes the optical densities of blue, green and red into those of a bluer, paler stain.
RESTAIN = np.array([[0.45, 0.05, 0], [0, 0.6, 0.25], [0, 0.45, 0.5]])


def read(path):
    return tifffile.imread(path) if path.suffix == ".tif" else cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def chosen(folder, pattern, seed=1):
    files = sorted(real_data(folder).glob(pattern))
    return random.Random(seed).sample(files, min(IMAGES, len(files)))


def white_cells(number, seed=1):
    for file in chosen(f"wbc_segmentation/Dataset {number}", "*.bmp", seed):
        yield cv2.imread(str(file)), read(file.with_suffix(".png"))


def restained():
    for image, mask in white_cells(1, seed=2):
        yield (256 * np.exp(np.log((image + 1.0) / 256) @ RESTAIN.T) - 1).astype(np.uint8), mask


def herlev():
    for file in chosen("herlev", "*/*.BMP"):
        blue = cv2.imread(str(file.with_name(f"{file.stem}-d.bmp")))
        yield cv2.imread(str(file)), np.where(blue[..., 2] == 0, blue[..., 0], 0)


def fields(name, side):
    for file in chosen(name, "images/*"):
        mask = read(next(file.parents[1].glob(f"instances/{file.stem}.*"))) > 0
        yield read(file)[:side, :side], mask[:side, :side] * np.uint8(255)


def rows(overrides):
    sets = {
        "White cells, Dataset 1": white_cells(1),
        "The same set, restained": restained(),
        "White cells, Dataset 2": white_cells(2),
        "Herlev Pap smears": herlev(),
        "BBBC039 nuclei, 256 x 256 corners": fields("bbbc039_nuclei", 256),
        "CoNSeP nuclei, 160 x 160 corners": fields("consep_cells", 160),
    }
    recipe = ["task=segment", "segment=kmeans", "compute.workers=1"]
    untuned = [text for text in overrides if not text.startswith("search")]
    for name, pairs in sets.items():
        with TemporaryDirectory() as scratch:
            for number, (image, mask) in enumerate(pairs):
                save_image(Path(scratch, f"{number}.tif"), image)
                save_image(Path(scratch, f"{number}.png"), mask)
            default = cross_validated(scratch, *recipe, *untuned, masks="{stem}.png").score
            tuned = cross_validated(scratch, *recipe, *overrides, masks="{stem}.png", tune=True).score
        yield (
            name,
            tuned.n,
            f"{default.value:.3f}",
            f"{tuned.value:.3f}",
            f"{tuned.value - default.value:+.3f}",
        )


if __name__ == "__main__":
    print_table(("Data", "Images", "Dice of the defaults", "Tuned", "Gain"), rows(sys.argv[1:]))
