from math import pi

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from skimage.measure import find_contours, marching_cubes, mesh_surface_area

from tests.descriptors.radiomics.regions import ellipsoid, measured, regions

SIDES = st.sampled_from([0.5, 1.0, 3.0])


def shape(mask, voxel, array=None, **parameters):
    array = np.ones(mask.shape, np.int16) if array is None else array
    found = measured(array, mask, voxel, families="morph", **{"spacing": None} | parameters)
    return {tag.removeprefix("morph_").removesuffix("_2D"): value for tag, value in found.items()}


@pytest.mark.parametrize("voxel", [(1.0, 1.0, 1.0), (3.0, 0.7, 0.9)])
def test_the_mesh_of_a_hollow_body_is_that_of_scikit_image(voxel):
    mask = ellipsoid((14, 9, 11), voxel, 0.3)
    mask[tuple(slice(n // 2 - 1, n // 2 + 2) for n in mask.shape)] = False
    vertices, faces, *_ = marching_cubes(mask.astype(float), 0.5, spacing=voxel)
    found = shape(mask, voxel)
    assert found["volume"] == pytest.approx(abs(np.linalg.det(vertices[faces]).sum()) / 6, rel=1e-3)
    assert found["area_mesh"] == pytest.approx(mesh_surface_area(vertices, faces), rel=2e-3)


@given(regions(longest=12), st.tuples(SIDES, SIDES, SIDES), st.booleans())
def test_the_hull_holds_every_vertex_of_the_mesh(region, voxel, rounded):
    mask = ellipsoid(region[1].shape, (0.9,) * 3, 0.2) if rounded else region[1]
    vertices = marching_cubes(np.pad(mask, 1).astype(float), 0.5)[0].astype(float) * voxel
    hull, found = ConvexHull(vertices), shape(mask, voxel)
    assert found["volume"] / found["vol_dens_conv_hull"] == pytest.approx(hull.volume)
    assert found["area_mesh"] / found["area_dens_conv_hull"] == pytest.approx(hull.area)
    assert found["volume"] / found["vol_dens_aabb"] == pytest.approx(np.ptp(vertices, axis=0).prod())
    assert found["diam"] == pytest.approx(pdist(vertices[hull.vertices]).max())


@given(regions(2, longest=20), st.tuples(SIDES, SIDES))
def test_an_outline_is_that_of_scikit_image(region, voxel):
    contours = [contour * voxel for contour in find_contours(np.pad(region[1], 1).astype(float), 0.5)]
    hull, found = ConvexHull(np.concatenate(contours)), shape(region[1], voxel)
    assert found["perimeter"] == pytest.approx(sum(np.hypot(*np.diff(c, axis=0).T).sum() for c in contours))
    assert found["area"] / found["area_dens_conv_hull"] == pytest.approx(hull.volume)


def test_a_rectangle_loses_its_corners():
    found = shape(np.ones((4, 10), bool), (0.5, 0.5))
    assert (found["area_approx"], found["area"]) == pytest.approx((10, 10 - 4 * 0.25**2 / 2))


def test_one_voxel_is_an_octahedron():
    found = shape(np.ones((1, 1, 1), bool), (2.0, 2.0, 2.0))
    assert (found["volume"], found["area_mesh"], found["diam"]) == pytest.approx((4 / 3, 4 * 3**0.5, 2))
    assert np.isnan([found["pca_elongation"], found["vol_dens_aee"], found["area_dens_aee"]]).all()


@given(regions(), st.tuples(SIDES, SIDES, SIDES))
def test_moments(region, voxel):
    array, mask = region
    places, found = np.argwhere(mask) * voxel, shape(mask, voxel, array)
    shift = np.average(places, axis=0, weights=array[mask]) - places.mean(axis=0)
    assert found["com"] == pytest.approx(np.linalg.norm(shift), abs=1e-9)
    variances = np.linalg.eigvalsh(np.cov(places.T)) if len(places) > 1 else np.zeros(3)
    axes = [found[f"pca_{name}_axis"] for name in ("least", "min", "maj")]
    assert axes == pytest.approx(4 * np.sqrt(np.abs(variances)), abs=1e-5)


@pytest.mark.parametrize(
    "voxel",
    [(0.5, 0.5, 0.5), (1.0, 1.0, 1.0), (1.5, 0.7, 0.7), (2.5, 0.8, 0.8), (3.0, 0.977, 0.977), (2.0,) * 3],
)
def test_the_volume_is_the_same_at_any_spacing(voxel):
    for offset in (0.13, 0.41):
        mask = ellipsoid((17, 13, 15), voxel, offset)
        for usual in (voxel, (1.0,) * 3):
            found = shape(mask, voxel, spacing="auto", usual_spacing=usual)
            assert found["volume"] == pytest.approx(4 / 3 * pi * 17 * 13 * 15, rel=0.02)
            assert found["vol_approx"] == pytest.approx(mask.sum() * np.prod(voxel), rel=0.002)
