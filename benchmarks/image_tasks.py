"""The labelled image tasks on which the default is measured, cut from the public data sets."""

import csv
import re
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from PIL import Image

from benchmarks.timing import real_data
from morphotex.folds import assign_folds
from morphotex.pixels import Region


@dataclass(frozen=True)
class Task:
    """Images with labels, from the data set ``source``."""

    source: str
    images: list
    labels: np.ndarray
    groups: np.ndarray
    masks: list | None = None
    #: Stands in for the repeats of cross-validation: in each, rows of fold -1 are trained on.
    fixed_folds: tuple = ()

    def repeats(self, count):
        """Return each sample's fold, for each repeat."""
        return self.fixed_folds or [assign_folds(self.labels, self.groups, 5, seed) for seed in range(count)]


def _read(path, mode):
    return np.array(Image.open(path).convert(mode))


def _task(source, images, labels, groups=None, masks=None):
    groups = np.arange(len(images)) if groups is None else np.array(groups)
    return Task(source, images, np.array(labels), groups, masks)


def _cell_mask(cytoplasm, nucleus):
    return (cytoplasm * Region.CYTOPLASM + nucleus * Region.NUCLEUS).astype(np.uint8)


def _without_masks(task):
    return replace(task, masks=None)


def _texture_paths():
    return sorted(real_data("kth_tips").glob("*/*.png"))


@cache
def textures():
    paths = _texture_paths()
    return _task("kth_tips", [_read(path, "L") for path in paths], [path.parent.name for path in paths])


def textures_across_scales():
    """Train on scales 1-3, 4-6 or 7-9, and test on the other six."""
    third = np.array([(int(re.search(r"scale_(\d)", path.name)[1]) - 1) // 3 for path in _texture_paths()])
    return replace(textures(), fixed_folds=tuple(np.where(third == part, -1, 0) for part in range(3)))


def noisy_textures():
    """Every fourth image, with a third of its pixels turned black or white: a case for preprocessing."""
    random, whole = np.random.default_rng(0), textures()
    draws = ((image, random.random(image.shape)) for image in whole.images[::4])
    noisy = [np.where(draw < 1 / 3, np.uint8(255) * (draw < 1 / 6), image) for image, draw in draws]
    return _task(whole.source, noisy, whole.labels[::4])


@cache
def smears():
    paths = sorted(real_data("herlev").glob("*/*.BMP"))
    drawn = [_read(path.with_name(f"{path.stem}-d.bmp"), "RGB") for path in paths]
    masks = [_cell_mask((mask == (0, 0, 128)).all(-1), (mask == (0, 0, 255)).all(-1)) for mask in drawn]
    images = [_read(path, "RGB") for path in paths]
    return _task("herlev", images, [path.parent.name for path in paths], masks=masks)


def smears_normal_or_not():
    return replace(smears(), labels=np.where(np.char.startswith(smears().labels, "normal"), "normal", "not"))


@cache
def white_cells():
    """Dataset 1 without its single basophil."""
    folder = real_data("wbc_segmentation")
    with (folder / "Class Labels of Dataset 1.csv").open() as table:
        labels = {int(number): label for number, label in list(csv.reader(table))[1:] if label != "5"}
    paths = [folder / "Dataset 1" / f"{number:03}.bmp" for number in labels]
    drawn = [_read(path.with_suffix(".png"), "L") for path in paths]
    masks = [_cell_mask((mask >= 64) & (mask < 192), mask >= 192) for mask in drawn]
    return _task("wbc", [_read(path, "RGB") for path in paths], list(labels.values()), masks=masks)


@cache
def waste():
    """Augmented copies of one photograph are a group."""
    paths = sorted(real_data("medical_waste").glob("*/*/*.jpg"))
    groups = [path.name.partition(".rf.")[0] for path in paths]
    images = [_read(path, "RGB") for path in paths]
    return _task("medical_waste", images, [path.parent.name for path in paths], groups)


@cache
def ultrasound_lesions():
    """Each scan is cropped to its mask's box, widened by a quarter on every side."""
    images, masks, labels = [], [], []
    for label in ("benign", "malignant"):
        for path in sorted((real_data("busi") / label).glob("*).png")):
            mask = (_read(path.with_name(f"{path.stem}_mask.png"), "L") > 0).astype(np.uint8)
            window = tuple(
                slice(max(at.min() - np.ptp(at) // 4, 0), at.max() + np.ptp(at) // 4 + 1)
                for at in np.nonzero(mask)
            )
            images.append(_read(path, "L")[window].copy())
            masks.append(mask[window].copy())
            labels.append(label)
    return _task("busi", images, labels, masks=masks)


def _square(film, row, column, radius):
    return film[max(row - radius, 0) : row + radius, max(column - radius, 0) : column + radius].copy()


def _normal_patch(film, radius, rng):
    """Draw squares until one is 98% breast, or else take the best of 200."""
    best_share, best = -1, None
    for row, column in rng.integers(radius, len(film) - radius, (200, 2)):
        patch = _square(film, row, column, radius)
        if (share := (patch > 30).mean()) > best_share:
            best_share, best = share, patch
        if share >= 0.98:
            break
    return best


@cache
def _film_patches():
    """A square of side 2 max(radius, 24) on each lesion, and one of a lesion's size from each normal film."""
    folder = real_data("mias")
    rows = [line.split() for line in (folder / "Info.txt").read_text().splitlines()]
    rows = [row for row in rows if row and (folder / f"{row[0]}.png").exists()]
    lesions = [row for row in rows if len(row) == 7 and row[4].isdigit()]
    normals = [row for row in rows if row[2] == "NORM"]
    radii = [max(int(row[6]), 24) for row in lesions]
    rng = np.random.default_rng(0)
    images = []
    for (name, *_, x, y, _), radius in zip(lesions, radii, strict=True):
        film = _read(folder / f"{name}.png", "L")
        images.append(_square(film, len(film) - int(y), int(x), radius))
    images += [_normal_patch(_read(folder / f"{row[0]}.png", "L"), rng.choice(radii), rng) for row in normals]
    labels = [row[3] for row in lesions] + ["normal"] * len(normals)
    return _task("mias", images, labels, [(int(row[0][3:]) + 1) // 2 for row in lesions + normals])


def lesion_or_normal():
    patches = _film_patches()
    return replace(patches, labels=np.where(patches.labels == "normal", "normal", "lesion"))


def benign_or_malignant():
    patches = _film_patches()
    count = np.count_nonzero(patches.labels != "normal")
    return _task("mias_lesions", patches.images[:count], patches.labels[:count], patches.groups[:count])


@cache
def _listed(source, group=None):
    """A set with a ``labels.csv``, whose column ``group`` names each file's patient or lesion."""
    with ((folder := real_data(source)) / "labels.csv").open() as table:
        rows = list(csv.DictReader(table))
    images = [_read(folder / row["file"], "L" if source == "knee_kl" else "RGB") for row in rows]
    return _task(source, images, [row["label"] for row in rows], group and [row[group] for row in rows])


#: The tasks whose mean is the headline figure.
MAIN = {
    "kth_tips, 9 classes": textures,
    "herlev, 7 classes": lambda: _without_masks(smears()),
    "herlev, 7 classes, masks": smears,
    "herlev, normal/abnormal": lambda: _without_masks(smears_normal_or_not()),
    "herlev, normal/abnormal, masks": smears_normal_or_not,
    "wbc, 4 classes": lambda: _without_masks(white_cells()),
    "wbc, 4 classes, masks": white_cells,
    "medical_waste, by photograph": waste,
    "busi, benign/malignant, masks": ultrasound_lesions,
    "mias, lesion/normal, by patient": lesion_or_normal,
    "mias, benign/malignant, by patient": benign_or_malignant,
}
#: These played no part in choosing the default.
UNSEEN = {
    "malaria, by patient": partial(_listed, "malaria", "patient_id"),
    "idc_patches, by patient": partial(_listed, "idc_patches", "patient_id"),
    "ham10000, by lesion": partial(_listed, "ham10000", "lesion_id"),
    "knee_kl, by patient": partial(_listed, "knee_kl", "patient_id"),
    "all_smears": partial(_listed, "all_smears"),
}
FURTHER = {"kth_tips, across scales": textures_across_scales, "kth_tips, noisy": noisy_textures}
