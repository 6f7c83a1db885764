"""Data in which patients are hidden. A coin gives each patient's class, so the true score is 0.5."""

import cv2
import numpy as np
import pandas as pd

from tests.studies import save_image

SIDE = 64


def coins(rng, patients):
    """Return a class for each patient, half and half."""
    return rng.permutation(np.resize(["a", "b"], patients))


def film(rng, side=2 * SIDE):
    """Return a picture with a stain and a grain of its own."""
    grain = cv2.GaussianBlur(rng.normal(size=(side, side, 3)), (0, 0), rng.uniform(1, 4))
    return (rng.uniform(70, 190, 3) + rng.uniform(10, 35) * grain / grain.std()).clip(0, 255).astype(np.uint8)


def _window(image, angle, zoom, shift):
    centre = np.array(image.shape[1::-1]) / 2
    turn = cv2.getRotationMatrix2D(tuple(centre), angle, zoom * SIDE / min(image.shape[:2]))
    turn[:, 2] += SIDE / 2 - centre + SIDE * np.asarray(shift)
    return cv2.warpAffine(image, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)


def views(rng, image, count=3):
    """Turn an image by up to 15 degrees, and crop it."""
    return [
        _window(image, rng.uniform(-15, 15), rng.uniform(1.1, 1.35), rng.uniform(-0.05, 0.05, 2))
        for _ in range(count)
    ]


def slices(rng, image, count=12):
    """Drift across an image."""
    step = rng.normal(size=2)
    step *= 0.05 / np.linalg.norm(step)
    return [_window(image, 2 * n, 1.8, step * (n - count / 2)) for n in range(count)]


def tiles(_, image):
    """Cut an image into quarters, which share no pixel."""
    whole = cv2.resize(image, (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_AREA)
    return [part for half in np.vsplit(whole, 2) for part in np.hsplit(half, 2)]


def write_patients(root, rng, films, pictures, name, classes=None):
    """Write ``pictures(rng, film)`` into class folders, and return the patient of each file.

    ``name`` may use ``patient``, ``picture``, ``side``, a running ``number`` and a meaningless ``code``.
    """
    patient_of = {}
    classes = coins(rng, len(films)) if classes is None else classes
    for patient, (image, label) in enumerate(zip(films, classes, strict=True)):
        for picture, pixels in enumerate(pictures(rng, image)):
            fields = {"patient": patient, "picture": picture, "number": len(patient_of) + 1}
            code, side = "".join(rng.choice(list("abcdefgh"), 12)), ("left", "right", "top")[picture % 3]
            path = f"{label}/{name.format(**fields, code=code, side=side)}.png"
            save_image(root / path, pixels)
            patient_of[path] = patient
    return patient_of


def visits(rng, patients=60, each=4, noise=0.25, people=None):
    """Return a table of repeat visits, and each row's patient. ``people`` has a row for each patient."""
    people = rng.normal(size=(patients, 10)) if people is None else people
    patient = np.repeat(np.arange(len(people)), each)
    values = people[patient] + noise * np.nanstd(people, axis=0) * rng.normal(size=people[patient].shape)
    frame = pd.DataFrame(values.round(4)).add_prefix("x")
    return frame.assign(label=coins(rng, len(people))[patient]), patient


def with_accessions(rng, frame, width=90_000):
    """Add distinct numbers, from a range for each class."""
    offsets = rng.choice(width, len(frame), replace=False)
    return frame.assign(Eingang=100_000 * (1 + pd.factorize(frame["label"])[0]) + offsets)


def clinic(rng, rows=300):
    """Return an honest table with ages, scores, categories, twin columns and clusters."""
    cluster = rng.integers(8, size=rows)
    age, frailty = rng.integers(20, 90, rows), rng.normal(size=rows)
    schooling = rng.integers(16, size=rows)
    markers = 3 * rng.normal(size=(8, 4))[cluster] + rng.normal(size=(rows, 4))
    frame = pd.DataFrame(markers.round(2)).add_prefix("marker")
    return frame.assign(
        years=age,
        born=2024 - age,
        pressure=(100 + 0.5 * age + rng.normal(0, 10, rows)).round(),
        mmse=(24 - 3 * frailty + rng.normal(0, 1, rows)).round().clip(0, 30),
        platelets=rng.normal(250_000 + 40_000 * frailty, 30_000).round(),
        schooling=schooling,
        school=np.array(list("abcdefghijklmnop"))[schooling],
        job=[f"job {chr(97 + n)}" for n in rng.integers(25, size=rows)],
        cluster=cluster,
        sex=rng.choice(["f", "m"], rows),
        label=np.where(frailty + (age - 55) / 20 + cluster % 2 + rng.normal(0, 0.5, rows) > 0.5, "a", "b"),
    )
