import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import local_binary_pattern

from morphotex.descriptors import BRINT, CLBP, LBP, LDP, LTP, NRLBP, DisSM, LTrP, MLTrP
from morphotex.descriptors.patterns.binary import pattern_map
from morphotex.descriptors.patterns.derivative import derivative_codes
from morphotex.descriptors.patterns.sampling import Ring, averaged_codes, sign_codes, ternary_codes
from morphotex.errors import ConfigError, ImageError, InputError
from tests.descriptors import reference
from tests.descriptors.reference import images

PATCH = np.array([[2, 6, 1], [9, 5, 7], [4, 8, 5]], np.uint8)
TETRA = np.array([[8, 2, 9, 7], [5, 8, 5, 7], [5, 4, 3, 5], [2, 3, 5, 5]], np.uint8)
SQUARE = Ring(1, 8, square=True)
RINGS = st.sampled_from([(4, 1), (8, 1), (12, 1.5), (16, 2), (24, 3), (32, 3)])
NOISE = np.random.default_rng(0).integers(0, 256, (60, 70), np.uint8)
FAMILY = [LBP(), LBP(16, 2), LTP(), LDP(), LTrP(), MLTrP(), CLBP(), BRINT(), NRLBP()]


def test_codes_of_a_patch_worked_by_hand():
    assert sign_codes(PATCH, SQUARE)[1, 1] == 213
    assert [codes[1, 1] for codes in ternary_codes(PATCH, SQUARE, 2)] == [81, 10]
    assert averaged_codes(PATCH, SQUARE)[1][1, 1] == 90
    assert LBP(sampling="square").describe(PATCH)[58] == 1


def test_uncertain_bits_share_the_vote():
    def votes(threshold):
        return NRLBP(8, 1, threshold, sampling="square").describe(PATCH)

    assert_allclose(votes(3), reference.histogram([112, 240, 241], 8, "riu2"))
    assert_allclose(votes(2), reference.histogram([241], 8, "riu2"))


def test_derivative_patterns_of_an_image_worked_by_hand():
    ones = [471, 476, 560, 597, 649, 708, 767, 3314]
    assert_array_equal(MLTrP().transform([TETRA])[0], np.isin(np.arange(3363), ones))
    assert_array_equal(LTrP().transform([TETRA])[0], np.isin(np.arange(767), [235, 240, 324, 717]))
    assert [derivative_codes(TETRA, direction)[2, 1] for direction in range(3)] == [235, 200, 148]


@given(images(), RINGS, st.sampled_from(["u2", "riu2", "ri", "raw"]))
@settings(max_examples=40)
def test_lbp_equals_exact_arithmetic(image, ring, mapping):
    ring = (12, 1.5) if mapping in ("ri", "raw") and ring[0] > 12 else ring
    assert_allclose(LBP(*ring, mapping).describe(image), reference.lbp(image, *ring, mapping))


@given(images(), RINGS, st.sampled_from([1, 2, 5]))
def test_ltp_and_nrlbp_equal_exact_arithmetic(image, ring, threshold):
    assert_allclose(LTP(*ring, threshold).describe(image), reference.ltp(image, *ring, threshold))
    assert_allclose(NRLBP(*ring, threshold).describe(image), reference.nrlbp(image, *ring, threshold))


@given(images(), RINGS, st.sampled_from(["CS", "CS_CM", "S_M", "CSM"]))
def test_clbp_equals_exact_arithmetic(image, ring, parts):
    assert_allclose(CLBP(*ring, parts).describe(image), reference.clbp(image, *ring, parts))


@given(images(), st.sampled_from([(8, 1), (16, 2), (24, 2), (24, 3)]))
def test_brint_equals_exact_arithmetic(image, ring):
    assert_allclose(BRINT(*ring).describe(image), reference.brint(image, *ring))


@given(images(5, 12))
def test_derivative_patterns_equal_their_definitions(image):
    assert_allclose(LDP().describe(image), reference.ldp(image))
    assert_allclose(LTrP().describe(image), reference.tetra(image, 4))
    assert_allclose(MLTrP().describe(image), reference.tetra(image, 8))


def test_kernels_are_right_across_their_blocks():
    image = NOISE[:34, :40] // 32
    assert_allclose(MLTrP().describe(image), reference.tetra(image, 8))
    assert_allclose(CLBP(4, 1).describe(image), reference.clbp(image, 4, 1, "CS_CM"))
    assert_allclose(NRLBP(4, 1).describe(image), reference.nrlbp(image, 4, 1, 3))
    assert_allclose(BRINT(8, 1).describe(image[:16]), reference.brint(image[:16], 8, 1))


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern` to floating-point")
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (16, 2), (24, 3)])
def test_circular_codes_equal_scikit_image(points, radius):
    image = np.random.default_rng(1).uniform(0, 255, (50, 60)).astype(np.float32)
    inner, ring = np.s_[radius:-radius, radius:-radius], Ring(radius, points)
    assert_array_equal(sign_codes(image, ring)[inner], local_binary_pattern(image, points, radius)[inner])
    theirs = local_binary_pattern(image, points, radius, "uniform")
    assert_array_equal(pattern_map(image, ring, "riu2")[inner], theirs[inner])
    _, counts = np.unique(local_binary_pattern(image, 8, radius, "ror")[inner], return_counts=True)
    signs = BRINT(8, radius).describe(image)[:72].reshape(2, 36).sum(axis=0)
    assert_allclose(signs[signs > 0], counts / counts.sum())


@pytest.mark.parametrize(
    "flat", [np.full((9, 9), 77, np.uint8), np.full((9, 9), 60001, np.uint16), np.full((9, 9), 0.3)]
)
def test_a_flat_patch_has_one_code(flat):
    assert LBP(16, 2, "riu2").transform([flat])[0, 16] == 1
    magnitudes = MLTrP().transform([flat])[0, -59:]
    assert magnitudes[57] == 1


@pytest.mark.parametrize("descriptor", FAMILY, ids=repr)
def test_plateaus_give_the_same_codes_at_any_brightness_and_depth(descriptor):
    plateaus = np.kron(NOISE[:6, :6] // 64 * 7, np.ones((4, 4), np.uint8))
    copies = [plateaus, plateaus + 101, (plateaus + 33).astype(np.uint16) * 256 + 9, plateaus + 50.25]
    first, *others = descriptor.transform(copies)
    for other in others:
        assert_array_equal(other, first)


@pytest.mark.parametrize(("descriptor", "total"), [(LTrP(), 4), (MLTrP(), 8)])
def test_tetra_patterns_ignore_gain_and_sum_to_their_directions(descriptor, total):
    features = descriptor.describe(NOISE // 4)
    assert features.sum() == pytest.approx(total)
    assert_array_equal(descriptor.describe(NOISE // 4 * 3 + 20), features)


@pytest.mark.parametrize("descriptor", FAMILY, ids=repr)
def test_a_rectangular_mask_is_a_crop(descriptor):
    mask = np.zeros(NOISE.shape, bool)
    mask[10:40, 20:55] = True
    assert_allclose(descriptor.transform([NOISE], [mask]), descriptor.transform([NOISE[10:40, 20:55]]))


def test_a_thin_object_is_described_by_the_patterns_centred_on_it():
    mask = np.zeros(NOISE.shape, bool)
    mask[20, 10:30] = True
    assert_allclose(LBP().transform([NOISE], [mask]), LBP().transform([NOISE[19:22, 9:31]]))


def test_channels_and_radii_are_joined_in_the_order_of_their_names():
    image = np.dstack([NOISE, NOISE[::-1], NOISE // 50])
    descriptor = LBP("auto", [1, 2], "riu2", colour=True)
    features = dict(zip(descriptor.get_feature_names_out(), descriptor.describe(image), strict=True))
    assert features["lbp.green.p16r2.ones_3"] == LBP(16, 2, "riu2").describe(NOISE[::-1].copy())[3]
    assert features["lbp.blue.p8r1.non_uniform"] == LBP(8, 1, "riu2").describe(NOISE // 50)[9]


@pytest.mark.parametrize("kind", [LBP, LTP, CLBP, NRLBP])
def test_each_cell_holds_the_patterns_of_its_own_pixels(kind):
    window = NOISE[:32, :32].copy()
    cells = kind(8, 1, sampling="square", cells=4).describe(window).reshape(4, 4, -1)
    alone = kind(8, 1, sampling="square").describe(np.pad(window, 1, "edge")[:10, 16:26].copy())
    if kind is CLBP:  # Its thresholds are the whole image's, so only the signs are the cell's own.
        cells, alone = cells[..., :10] + cells[..., 10:20], alone[:10] + alone[10:20]
    assert_allclose(cells[0, 2], alone)


def test_published_lengths():
    nine = range(1, 10)
    lengths = {
        944: LBP(sampling="square", cells=4, size=32),
        118: LTP(),
        236: LDP(),
        420: CLBP("auto", nine, "CS"),
        1296: BRINT([8] + [24] * 8, nine),
        210: NRLBP("auto", nine),
    }
    for length, descriptor in lengths.items():
        assert descriptor.transform([NOISE]).shape == (1, length)


def test_discriminative_patterns_are_those_dominant_throughout_a_class():
    def image(**signs):
        frequencies = np.zeros(72, np.float32)
        frequencies[[int(name[1:]) for name in signs]] = list(signs.values())
        return frequencies

    described = [
        image(b0=0.6, b1=0.3, b2=0.1),  # The first two cover exactly 90%.
        image(b0=0.5, b2=0.45, b1=0.05),
        image(b5=0.95, b0=0.05),
        image(b5=0.5, b6=0.5),
    ]
    model = DisSM(8, 1).learn(described, np.array(["a", "a", "b", "b"]))
    assert model.get_feature_names_out().tolist() == [
        "dis_sm.p8r1.sign_00000000",
        "dis_sm.p8r1.sign_00001001",
    ]
    assert_allclose(model.encode(described[2:3]), [[0.05, 0.95]])
    with pytest.raises(InputError, match="labelled"):
        DisSM().fit([NOISE])


@pytest.mark.parametrize(
    ("descriptor", "message"),
    [
        (LBP(points=40), "less than or equal to 32"),
        (LBP(24, 3, "raw"), "4 to 12 points"),
        (LBP(mapping="u3"), "Did you mean 'u2'"),
        (LBP([8, 16], [1, 2, 3]), "2 point counts for 3 radii"),
        (LBP(16, 2, sampling="square"), "takes 8 points"),
        (LBP(8, [1, 1]), "repeat"),
        (LBP(12, 2, "raw", cells=16), "limit is 100,000"),
        (BRINT(12), "8, 16, 24 or 32"),
        (CLBP(parts="CSM", mapping="u2"), "riu2"),
    ],
)
def test_impossible_settings_say_what_is_allowed(descriptor, message):
    with pytest.raises(ConfigError, match=message):
        descriptor.fit([NOISE]).get_feature_names_out()


def test_a_small_image_is_told_the_size_that_the_widest_ring_needs():
    with pytest.raises(ImageError, match=r"193 x 3 pixels.*at least 19 x 19"):
        CLBP(radius=range(1, 10)).transform([np.zeros((3, 193), np.uint8)])


@pytest.mark.parametrize("descriptor", FAMILY, ids=repr)
def test_an_object_on_which_no_pattern_is_centred_is_refused(descriptor):
    mask = np.zeros(NOISE.shape, bool)
    mask[:, -1] = True
    with pytest.raises(ImageError, match="so near the image's edge"):
        descriptor.transform([NOISE], [mask])


def test_a_resized_window_is_the_rectangle_round_the_object():
    image, mask = np.tile(NOISE, (10, 10)), np.zeros((600, 700), bool)
    mask[:8, :9] = True
    windowed = LBP(sampling="square", cells=4, size=32)
    assert_allclose(windowed.transform([image], [mask]), windowed.transform([NOISE[:8, :9]]))
