"""Nuclei and verdicts on whole fields, drawn or pasted together from Herlev's cells."""

import random

import cv2
import numpy as np

from benchmarks.timing import print_table, real_data
from morphotex.descriptors import Nuclei
from morphotex.learners import NucleusRules
from morphotex.segmentation import KMeansSegmenter, PerCellKMeans
from morphotex.segmentation.matching import f1, match
from morphotex.segmentation.morphology import components
from tests.segmentation.scenes import BLUE_STAIN, RED_STAIN, sputum_field, stained

SIDE, SEEDS = 768, range(10, 15)
SIGNS = (None, "size", "distortion", "multinucleation")


def pasted(seed, classes):
    """Return an image and a mask of real cells on plain glass. They touch, but hardly overlap."""
    chance, files = random.Random(seed), sorted(real_data("herlev").glob(f"{classes}/*.BMP"))
    image, mask = np.full((SIDE, SIDE, 3), 225, np.float32), np.zeros((SIDE, SIDE), np.uint8)
    for file in chance.choices(files, k=40):
        colours = cv2.imread(str(file.with_name(f"{file.stem}-d.bmp")))
        own = np.where(colours[..., 2] == 0, colours[..., 0] // 127, 0)
        if max(own.shape) > SIDE // 2:
            continue
        box = tuple(slice(start := chance.randrange(SIDE - length), start + length) for length in own.shape)
        if (mask[box][own > 0] > 0).mean() < 0.02:
            opacity = cv2.GaussianBlur(np.float32(own > 0), (0, 0), 1)[..., None]
            image[box] += opacity * (cv2.imread(str(file))[..., ::-1] - image[box])
            mask[box] = np.maximum(mask[box], own)
    return np.clip(image + np.random.default_rng(seed).normal(0, 2, image.shape), 0, 255).astype(
        np.uint8
    ), mask


def fired(image, mask):
    verdict, reason = NucleusRules().verdicts([Nuclei().describe(image, mask)])[0]
    return {rule.split()[0] for rule in reason.split("; ")} if verdict == "suspicious" else {None}


def rows():
    signs = [sign for sign in SIGNS for _ in SEEDS]
    masks = [sputum_field(seed, sign, 1200 if seed == SEEDS[0] else 384) for sign in SIGNS for seed in SEEDS]
    drawn = [(stained(mask, (BLUE_STAIN, RED_STAIN)[n % 2], 8, n), mask) for n, mask in enumerate(masks)]
    sets = {"Drawn": (drawn, signs)}
    for name, classes in (("Normal squamous", "normal_[is]*"), ("Dysplastic", "*dysplastic")):
        sets[f"{name} cells"] = [pasted(seed, classes) for seed in SEEDS], None
    for name, (fields, expected) in sets.items():
        for segmenter in (KMeansSegmenter(), PerCellKMeans()):
            found = [segmenter.find(image) for image, _ in fields]
            pairs = list(zip(found, fields, strict=True))
            tallies = [match(own.instances, components(mask == 2)[0]).tally() for own, (_, mask) in pairs]
            rules = [fired(image, own.mask) for own, (image, _) in pairs]
            right = expected and sum(own == {sign} for own, sign in zip(rules, expected, strict=True))
            normal = rules.count({None}), [fired(*field) for field in fields].count({None})
            yield name, len(fields), type(segmenter).__name__, f"{f1(tallies):.2f}", right, *normal


if __name__ == "__main__":
    header = ("Fields", "Number", "Segmenter", "F1", "Rules as drawn", "Called normal", "With the true masks")
    print_table(header, rows())
