"""Store a workspace of format 1 whose files later releases read otherwise: as volumes, channels or lesions.

Run `python -m tests.stored.make_scans` with the released commit's package. It is never made again.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import tifffile

import morphotex
from tests.io.scans import scan

#: Each model's folder and data options.
MODELS = {"ct": {}, "stains": {}, "lesions": {"labels": "labels.csv", "masks": "{mask}"}}


def answers(name, workspace):
    model = morphotex.load_model(f"{name}/1", workspace=workspace)
    masks = "{stem}_mask0.png" if name == "lesions" else None
    return [[*each.probabilities.values()] for each in model.predict(workspace / name, masks=masks)]


def _write(root):
    random, rows = np.random.default_rng(0), ["file,mask,label"]
    for patient in range(12):
        label, spacing = "ab"[patient % 2], 0.5 + patient // 2 / 10
        for folder in (f"ct/{label}/p{patient}", f"stains/{label}", "lesions"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for n in range(3):
            pixels = cv2.GaussianBlur(
                random.integers(0, 2000, (24, 24), np.uint16), (0, 0), 1 + patient % 2 / 3
            )
            place = {"ImagePositionPatient": [0, 0, 2 * n], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
            fields = {"Modality": "CT", "PixelSpacing": [spacing] * 2, "SeriesInstanceUID": f"1.2.{patient}"}
            (root / f"ct/{label}/p{patient}/{n}.dcm").write_bytes(
                scan(pixels.astype("i2") - 900, **place, **fields)
            )
            calibration = {"imagej": True, "resolution": (1 / spacing,) * 2, "metadata": {"unit": "um"}}
            tifffile.imwrite(root / f"stains/{label}/{patient}_w{n + 1}.tif", pixels, **calibration)
        cv2.imwrite(str(root / f"lesions/{patient}.png"), pixels)
        for n in range(2):
            mask = cv2.circle(np.zeros((24, 24), np.uint8), (6 + 11 * n, 12), 5, 255, -1)
            cv2.imwrite(str(root / f"lesions/{patient}_mask{n}.png"), mask)
            rows.append(f"{patient}.png,{patient}_mask{n}.png,{label}")
    (root / "lesions/labels.csv").write_text("\n".join(rows))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        _write(workspace := Path(scratch, "workspace"))
        recipe = "descriptor=glcm", "classifier=logistic", "evaluation.folds=2"
        for name, options in MODELS.items():
            morphotex.train(workspace / name, *recipe, workspace=workspace, **options)
        expected = {name: answers(name, workspace) for name in MODELS}
        shutil.rmtree(workspace / ".morphotex", ignore_errors=True)
        Path(scratch, "expected.json").write_text(json.dumps(expected))
        shutil.make_archive(str(Path(__file__).with_name("format-1-scans")), "xztar", scratch)
