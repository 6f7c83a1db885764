"""The white cells of a blood film, and their nuclei. Red cells and platelets are passed over.

``diameter`` is a red cell's throughout: it is the film's ruler.
"""

import numpy as np

from morphotex.pixels import Region
from morphotex.segmentation.clumps import parted
from morphotex.segmentation.morphology import blurred, fill_holes, fill_small_holes, separated
from morphotex.segmentation.stains import Slide

#: Cytoplasm has more than this share of the usual nucleus's stain.
CYTOPLASM = 0.25


def white_cells(image: np.ndarray, slide: Slide, diameter: float) -> np.ndarray:
    """Number the whole cells."""
    stain = slide.density(image, slide.nuclear)
    # Levelled off and blurred, the lobes of a nucleus run together even where its cytoplasm is unstained.
    cells = blurred(np.clip(stain, 0, 2 * CYTOPLASM), diameter / 10) > CYTOPLASM
    cells = fill_small_holes(cells, 0.5 * diameter**2)
    labels = parted(cells, None, 2 * diameter, least=0.6 * diameter, parting=0.22)
    nuclear = np.bincount(labels[stain > 2 * CYTOPLASM], minlength=labels.max() + 1)
    return labels * (nuclear > 0.3 * diameter**2).take(labels)


def cut_to_nuclei(cells: np.ndarray, image: np.ndarray, slide: Slide, diameter: float) -> np.ndarray:
    """Cut numbered ``cells`` down to their nuclei, in place, and return the mask of both."""
    from scipy.ndimage import find_objects

    apart = separated(cells)
    mask = apart.view(np.uint8) * np.uint8(Region.CYTOPLASM)
    for number, box in enumerate(find_objects(cells), start=1):
        cell = cells[box] == number
        stain = blurred(slide.density(image[box], slide.nuclear), max(diameter / 25, 0.7))
        nucleus = cell & apart[box] & fill_holes(stain >= 0.6 * np.percentile(stain[cell], 90))
        mask[box][nucleus] = Region.NUCLEUS
        cells[box][cell & ~nucleus] = 0
    return mask
