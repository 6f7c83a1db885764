"""Small studies of patients: several images a case, and a table with clinical columns."""

import cv2
import numpy as np
import pandas as pd

from tests.studies import save_image, texture

#: One block of the default descriptor is enough for a bright spot, and is quick.
QUICK = ("descriptor.blocks=[colour]", "task.importance=none", "evaluation.folds=3")


def tile(rng, *, spot=False):
    image = texture(rng.uniform(1, 2), rng.integers(2**32), 32)
    return cv2.circle(image, rng.integers(8, 24, 2).tolist(), 5, 250, -1) if spot else image


def write_cases(folder, cases=24, images=5, seed=0):
    """Write a folder for each case. One image of each ill case has a spot. Return the label table."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(cases):
        case, is_ill, marked = f"L{seed}{number * 37 % 211:03}", number % 2, rng.integers(images)
        for view in range(images):
            spot = bool(is_ill and view == marked)
            save_image(folder / (file := f"images/{case}_{view}.png"), tile(rng, spot=spot))
            patient = f"P{seed}{number // 2 * 41 % 101:03}"
            rows.append((file, ["well", "ill"][is_ill], case, patient, spot))
    table = pd.DataFrame(rows, columns=["file", "label", "lesion", "patient", "spot"])
    table.drop(columns="spot").to_csv(folder / "labels.csv", index=False)
    return table


def write_clinic(folder, count=160, seed=0, brightness=1.5, marker=1.5):
    """Write an image for each patient. Its brightness and a marker each differ by class, independently."""
    rng = np.random.default_rng(seed)
    ill, files = np.arange(count) % 2, [f"images/{rng.bytes(5).hex()}.png" for _ in range(count)]
    for file, shift in zip(files, rng.normal(brightness * ill), strict=True):
        save_image(folder / file, (tile(rng) * 0.5 + 50 + 12 * shift).astype(np.uint8))
    table = pd.DataFrame(
        {
            "file": files,
            "label": np.array(["well", "ill"])[ill],
            "marker": rng.normal(marker * ill).round(2) + 5,
            "age": np.where(rng.random(count) < 0.1, np.nan, rng.integers(30, 80, count)),
            "sex": rng.choice(["female", "male"], count),
        }
    )
    table.to_csv(folder / "labels.csv", index=False)
    return table
