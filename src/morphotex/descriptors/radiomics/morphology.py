"""Morphological features. IBSI defines them in 3-D; a 2-D image gets their counterparts in the plane."""

from math import isinf, pi, prod

import numpy as np

from morphotex.descriptors.radiomics import mesh
from morphotex.descriptors.radiomics.roi import Roi
from morphotex.jit import kernel

_SHARED = ("com", "diam", "pca_maj_axis", "pca_min_axis", "pca_elongation", "integ_int")
TAGS = {
    3: (
        *("volume", "vol_approx", "area_mesh", "av"),
        *("vol_dens_aabb", "vol_dens_conv_hull", "area_dens_conv_hull", *_SHARED),
        *("comp_1", "comp_2", "sph_dispr", "sphericity", "asphericity"),
        *("pca_least_axis", "pca_flatness", "area_dens_aabb", "vol_dens_aee", "area_dens_aee"),
    ),
    2: tuple(
        f"{name}_2D"
        for name in (
            *("area", "area_approx", "perimeter", "perimeter_to_area"),
            *("area_dens_aabb", "area_dens_conv_hull", "perimeter_dens_conv_hull", *_SHARED),
            "circularity",
        )
    ),
}


@np.errstate(divide="ignore", invalid="ignore")
def features(roi: Roi) -> np.ndarray:
    """Return the `TAGS` of the region's number of dimensions."""
    volume, area = mesh.volume_and_area(roi)
    hull = mesh.convex_hull(roi)
    sides = hull.max_bound - hull.min_bound
    voxels = len(roi.mask_voxels)
    _, centre, covariance = _moments(roi, roi.mask_voxels, np.ones(voxels, np.float32))
    total, centre_of_mass, _ = _moments(roi, roi.voxels, roi.intensities)
    variances = np.linalg.eigvalsh(covariance)[::-1] * voxels / max(voxels - 1, 1)
    axes = 4 * np.sqrt(variances * (variances > 1e-10 * variances[0]))
    values = [
        *(volume, voxels * prod(roi.spacing), area, area / volume),
        *(volume / sides.prod(), volume / hull.volume, area / hull.area),
        *(np.linalg.norm(centre - centre_of_mass), _diameter(hull.points)),
        *(axes[0], axes[1], axes[1] / axes[0], volume * total / len(roi.voxels)),
    ]
    if roi.dimensions == 2:
        values.append(4 * pi * volume / area**2)
    else:
        compactness = 36 * pi * volume**2 / area**3
        sphericity, (a, b, c) = compactness ** (1 / 3), axes / 2
        values += [
            *(volume / np.sqrt(pi * area**3), compactness, 1 / sphericity, sphericity, 1 / sphericity - 1),
            *(axes[2], axes[2] / axes[0], area / (2 * sides @ sides[[1, 2, 0]])),
            *(volume / (4 / 3 * pi * a * b * c), area / _ellipsoid_area(a, b, c)),
        ]
    return np.array([np.nan if isinf(value) else value for value in values])


def _ellipsoid_area(a: float, b: float, c: float) -> float:
    """Return IBSI's series for the falling semi-axes. It differs from the exact area by a few percent."""
    first, second = float(1 - (b / a) ** 2), float(1 - (c / a) ** 2)
    # Legendre's recurrence, for polynomials that are already scaled by the powers of the eccentricities.
    total, term, before = 0.0, 1.0, 0.0
    for n in range(21):
        total += term / (1 - 4 * n * n)
        term, before = (
            ((2 * n + 1) * (first + second) / 2 * term - n * first * second * before) / (n + 1),
            term,
        )
    return 4 * pi * a * b * total


def _moments(roi: Roi, voxels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the sum of the weights, and the weighted mean and covariance of the voxels' positions."""
    sums = _sum_products(voxels, weights, *roi.mask.shape[1:])
    used, spacing = slice(3 - roi.dimensions, 3), np.array(roi.spacing)
    mean = sums[3, used] / sums[3, 3]
    covariance = sums[used, used] / sums[3, 3] - mean[:, None] * mean
    return sums[3, 3], mean * spacing, covariance * spacing * spacing[:, None]


@kernel
def _diameter(points: np.ndarray) -> float:
    longest = 0.0
    for one in range(len(points)):
        for other in range(one):
            squared = 0.0
            for axis in range(points.shape[1]):
                squared += (points[one, axis] - points[other, axis]) ** 2
            longest = max(longest, squared)
    return np.sqrt(longest)


@kernel
def _sum_products(voxels: np.ndarray, weights: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return the weighted sum of the outer products of (slice, row, column, 1) with itself."""
    sums, index = np.zeros((4, 4)), 0
    while index < len(voxels):
        row = voxels[index] // width
        total = moment = squares = 0.0
        while index < len(voxels) and voxels[index] < (row + 1) * width:
            column, weight = voxels[index] - row * width, np.float64(weights[index])
            total += weight
            moment += weight * column
            squares += weight * column * column
            index += 1
        place = (row // height, row % height, 0, 1)
        for i in range(4):
            for j in range(4):
                sums[i, j] += place[i] * place[j] * total
            sums[i, 2] += place[i] * moment
            sums[2, i] += place[i] * moment
        sums[2, 2] += squares
    return sums
