"""Pairing masks with images at two sizes: python -m benchmarks.mask_pairing"""

import tempfile
from pathlib import Path
from time import process_time

import cv2
import numpy as np

from benchmarks.timing import print_table
from morphotex.data.companions import masks_of
from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions

LAYOUTS = {
    "{stem}_mask.png": ("{n}.png", "{n}_mask.png"),
    "{stem}_*.png": ("{n}.png", "{n}_gt.png"),
    "../manual/{stem[0]}_manual1.png": ("images/{n}_training.png", "manual/{n}_manual1.png"),
    "../masks/*.png": ("c{n}/images/c{n}.png", "c{n}/masks/{n}f.png"),
    "../../gt/*/{stem}.png": ("images/c{n}/{n}.png", "gt/g{n}/{n}.png"),
}


def seconds(template, files):
    """Return the processor time to offer a template, to read the data by it, and to pair for prediction."""
    noise = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)
    contents = [cv2.imencode(".png", each)[1].tobytes() for each in (noise, np.pad(noise[:8, :8] | 255, 4))]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for n in range(files // 2):
            for name, content in zip(LAYOUTS[template], contents, strict=True):
                (path := root / name.format(n=n)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        times = [process_time()]
        for masks in (None, template):
            options = DataOptions(path=root, masks=masks)
            dataset = read_dataset(options, samples_dir=root, workers=1, labelled=False)
            times.append(process_time())
        assert len(masks_of([root / image for image in dataset.ids], template)) == files // 2
        return [f"{each:.2f} s" for each in np.diff([*times, process_time()])]


if __name__ == "__main__":
    rows = ([template, files, *seconds(template, files)] for template in LAYOUTS for files in (2000, 20000))
    print_table(["Template", "Files", "Offer", "Read", "Predict"], rows)
