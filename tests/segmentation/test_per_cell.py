import numpy as np
import pytest

from morphotex.segmentation import PerCellKMeans
from morphotex.segmentation.morphology import components
from tests.segmentation.scenes import BLUE_STAIN, dice, drawn, stained


def test_a_nucleus_is_found_though_it_is_paler_than_a_neighbours_cytoplasm():
    pale, dark = drawn([((26, 28), 22)], [((26, 28), 7)]), drawn([((26, 70), 22)], [((22, 70), 7)])
    stains = np.array([(235, 235, 240), (170, 190, 215), (110, 120, 190), (80, 70, 140), (30, 20, 70)])
    found = PerCellKMeans().find(stained(np.where(dark, dark + 2, pale), stains))
    assert dice(found.mask == 2, (pale == 2) | (dark == 2)) > 0.9
    assert (found.instances.max(), components(found.mask > 0)[0].max()) == (2, 2)


@pytest.mark.parametrize("cells", [[], [((24, 24), 20)]])
def test_bare_glass_or_cytoplasm_has_no_nucleus(cells):
    truth = drawn(cells, [])
    mask = PerCellKMeans().segment(stained(truth, BLUE_STAIN, noise=8))
    assert (mask.max(), np.mean(mask != truth) < 0.04) == (len(cells), True)
