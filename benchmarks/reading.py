"""Decoding beside bare OpenCV, the data version beside DVC, and reading at two sizes."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from dvc.fs import localfs
from dvc_data.hashfile.build import build
from dvc_data.hashfile.db.local import LocalHashFileDB

from benchmarks.timing import Row, cpu_seconds, print_rows, real_data
from morphotex.data.companions import find_images
from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions
from morphotex.data.versions.snapshot import snapshot
from morphotex.io.images import decode_image

DECODED = {
    "kth_tips": "200² grey PNG",
    "medical_waste": "224² JPEG",
    "kidney_ultrasound": "512² JPEG",
    "mias": "1024² PNG",
}


def decoding(name):
    files = [path.read_bytes() for path, *_ in find_images([real_data(name)])[:20]]

    def bare():
        return [cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR) for data in files]

    def ours():
        return [decode_image(data).standard() for data in files]

    same = all(
        np.array_equal(a[..., ::-1] if a.ndim == 3 else a, b) for a, b in zip(bare(), ours(), strict=True)
    )
    times = (cpu_seconds(job) / len(files) for job in (bare, ours))
    agreement = "same pixels" if same else "pixels differ"
    return Row(f"Check and decode a {DECODED[name]}", "bare `cv2.imdecode`", *times, 0.7, agreement)


def hashing(scratch):
    folder = real_data("kth_tips")

    def by_dvc():
        return build(LocalHashFileDB(localfs, str(scratch)), str(folder), localfs, "md5", dry_run=True)[2].oid

    agreement = "same hash" if by_dvc() == snapshot(folder).version else "hashes differ"
    times = cpu_seconds(by_dvc), cpu_seconds(partial(snapshot, folder, 1))
    return Row("Data version of kth_tips", "DVC, already imported", *times, 1, agreement)


def patients(root, images):
    """Five images a patient, with the same names in every folder: the hardest table to join."""
    root.mkdir()
    (one := root / ".image").write_bytes(cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes())
    lines = ["patient,file,label"]
    for number in range(images):
        patient, name = f"p{number // 5}", f"view_{number % 5}.png"
        (root / patient).mkdir(exist_ok=True)
        os.link(one, root / patient / name)
        lines.append(f"{patient},{name},{number % 3}")
    (root / "labels.csv").write_text("\n".join(lines))
    return partial(read_dataset, DataOptions(path=root, labels="labels.csv"), samples_dir=root, workers=1)


def rows():
    yield from map(decoding, DECODED)
    with TemporaryDirectory() as scratch:
        yield hashing(Path(scratch, "cache"))
        small = cpu_seconds(patients(Path(scratch, "small"), 5_000), repeats=1)
        large = cpu_seconds(patients(Path(scratch, "large"), 50_000), repeats=1, warm_up=False)
        yield Row(
            "List, hash, label and group 50,000 files", "ours on 5,000, times 10", 10 * small, large, 0.67
        )


if __name__ == "__main__":
    print_rows(rows())
