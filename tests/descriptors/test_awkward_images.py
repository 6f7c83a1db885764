"""Every filter and whole-image descriptor gives finite, named values, or says what the image lacks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from morphotex import descriptors, filters
from morphotex.audit.visible_region import visible
from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.errors import ConfigError, ImageError, InputError
from morphotex.extraction.open_image import OpenImage
from morphotex.extraction.pipeline import ImagePipeline
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.learners import LogisticClassifier
from morphotex.pixels import as_image

RANDOM = np.random.default_rng(0)
ORDINARY = [data.gravel()[:64, :64], data.grass()[:64, :64]]
ROOMY = [
    np.zeros((20, 20), np.uint8),
    np.full((20, 20, 3), 255, np.uint8),
    RANDOM.random((20, 24)) < 0.5,
    RANDOM.integers(0, 256, (17, 3000), np.uint8),
    RANDOM.integers(0, 65536, (20, 20, 3), np.uint16),
    RANDOM.integers(0, 256, (20, 20, 4), np.uint8),
    RANDOM.random((24, 20)).T,
    RANDOM.normal(0, 1000, (20, 20)),
]
TINY = [RANDOM.integers(0, 256, shape, np.uint8) for shape in [(1, 1), (2, 2, 3), (3, 193), (500, 1)]]
#: Base classes, and those that need pretrained weights, masks, or more or larger training images.
TESTED_APART = (
    "Descriptor",
    "LearnedDescriptor",
    "DeepEmbedding",
    "DeepLayers",
    "Nuclei",
    "Radiomics",
    "Shape",
    "SIFTWords",
    "Standard",
)
DESCRIPTORS = [
    *(
        getattr(descriptors, name)()
        for name in descriptors.__all__
        if name[0].isupper() and name not in TESTED_APART
    ),
    descriptors.LBP(cells=4, colour=True),
    descriptors.SIFTWords(words=4),
    descriptors.SIFTWords(words=4, keypoints="dense"),
]
FILTERS = [getattr(filters, name)() for name in filters.__all__ if name[0].isupper() and name != "Filter"]


@pytest.mark.parametrize("descriptor", DESCRIPTORS, ids=repr)
def test_descriptors_give_finite_named_features(descriptor):
    fitted = clone(descriptor).fit(ORDINARY, ["gravel", "grass"])
    rows, refusals = list(fitted.transform(ROOMY)), []
    for image in TINY:
        try:
            rows.extend(fitted.transform([image]))
        except ImageError as error:
            refusals.append(str(error))
    assert all("needs at least" in refusal for refusal in refusals)
    assert np.isfinite(rows).all()
    assert np.shape(rows)[1] == len(set(fitted.get_feature_names_out()))


# The default holds `Intensity`, so it takes an empty mask as `Standard` does.
@pytest.mark.parametrize(
    "descriptor", [d for d in DESCRIPTORS if type(d) is not descriptors.Intensity], ids=repr
)
def test_an_empty_mask_is_refused(descriptor):
    with pytest.raises(ImageError, match="mask is empty"):
        descriptor.describe(as_image(ORDINARY[0]), np.zeros((64, 64), np.uint8))


@pytest.mark.parametrize("stage", FILTERS, ids=repr)
def test_filters_give_standard_images_and_leave_their_input_alone(stage):
    for image in map(as_image, ROOMY + TINY):
        before = image.copy()
        result = stage.apply(image)
        assert result.dtype in (np.uint8, np.float32)
        assert result.flags.c_contiguous
        assert np.isfinite(result).all()
        assert stage.apply_to_mask(np.ones(image.shape[:2], np.uint8)).shape == result.shape[:2]
        assert_array_equal(image, before)


def test_filters_and_descriptors_work_in_a_scikit_learn_pipeline():
    photographs = {"brick": data.brick(), "gravel": data.gravel()}
    tiles = [image[top : top + 64, :64] for top in range(0, 512, 64) for image in photographs.values()]
    labels = list(photographs) * 8
    pipeline = make_pipeline(filters.Median(), descriptors.LTP(), LogisticClassifier())
    assert pipeline.fit(tiles[:8], labels[:8]).score(tiles[8:], labels[8:]) == 1


@pytest.mark.parametrize("stage", [filters.Median(), descriptors.HOG()], ids=repr)
@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3), (20, 30, 4)])
def test_one_image_is_not_taken_for_a_list_of_its_rows(stage, shape):
    image = np.zeros(shape, np.uint8)
    with pytest.raises(InputError, match=r"Give \[image\]"):
        stage.transform(image)
    assert len(stage.transform(np.stack([image, image]))) == 2


@pytest.mark.parametrize(
    ("kind", "name"), [(descriptors.GLCM, "levels"), (descriptors.ColourHistogram, "bins")]
)
def test_a_count_of_levels_may_be_a_numpy_integer(kind, name):
    for count in np.array([6, 8]):
        given, plain = (kind(**{name: value}).transform(ORDINARY) for value in (count, int(count)))
        assert_array_equal(given, plain)


def test_a_dim_16_bit_image_keeps_its_scale_between_the_steps_of_a_pipeline():
    pipeline = make_pipeline(filters.Grey(), filters.Median(), descriptors.ColourStatistics("grey"))
    assert pipeline.fit_transform([np.full((9, 9), 256, np.uint16)])[0, 0] == 1


def test_a_learned_descriptor_names_its_features_only_once_fitted():
    with pytest.raises(NotFittedError):
        descriptors.DisSM().get_feature_names_out()
    with pytest.raises(InputError, match="a label each"):
        descriptors.DisSM().fit(ORDINARY, ["gravel"])


@pytest.mark.parametrize(
    ("stage", "advice"),
    [
        (descriptors.LBP(colour="false"), "Give False"),
        (descriptors.LBP(cells=2.0), "Give 2"),
        (filters.Median(3.0), "Give 3"),
        (filters.Gaussian("1.5"), "Give 1.5"),
    ],
    ids=repr,
)
def test_a_parameter_of_the_wrong_type_is_refused(stage, advice):
    with pytest.raises(ConfigError, match=advice):
        stage.transform(ORDINARY)


@pytest.mark.parametrize(
    "name", sorted(set(Catalog().options("descriptor")) - {"dinov2", "dinov2_layers", "sift"})
)
def test_a_descriptor_sees_no_further_than_it_declares(name):
    (settings,) = resolve([f"descriptor={name}"], catalog := Catalog())
    pipeline = ImagePipeline(settings.recipe, catalog, Decoding(), masks=True)
    image = np.dstack([data.gravel(), data.grass(), data.brick()])
    mask = (np.hypot(*(np.indices(image.shape[:2]) - 250)) < 90).astype(np.uint8)
    (descriptor,), opened = pipeline.descriptors.values(), OpenImage(ImageRef(image, mask), pipeline)
    assert (visible(opened) != image).any()
    assert_array_equal(descriptor.describe(visible(opened), mask), descriptor.describe(image, mask))
