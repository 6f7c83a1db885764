"""What people do without Morphotex: a typical script, and logistic regression on a frozen network."""

import numpy as np
from skimage.color import gray2rgb, rgb2hsv
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.measure import regionprops
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from morphotex.folds import inner_splits
from morphotex.pixels import Region, to_grey

_GLCM = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "ASM")
_REGION = (
    "area",
    "perimeter",
    "eccentricity",
    "solidity",
    "extent",
    "axis_major_length",
    "axis_minor_length",
    "intensity_mean",
    "intensity_std",
)


def _shares(values, bins, top):
    return np.histogram(values, bins, (0, top))[0] / values.size


def _region(inside, grey):
    regions = regionprops(inside.astype(np.uint8), grey)
    return [regions[0][name] if regions else 0 for name in _REGION]


def script_features(image, mask=None):
    """Uniform LBP (8, 1) and (16, 2), 12 GLCM properties, 48 HSV bins and, with a mask, 19 measures."""
    grey = to_grey(image)
    parts = [_shares(local_binary_pattern(grey, 8 * r, r, "uniform"), 8 * r + 2, 8 * r + 2) for r in (1, 2)]
    pairs = graycomatrix(grey // 4, (1, 3), np.arange(4) * np.pi / 4, 64, symmetric=True, normed=True)
    parts += [graycoprops(pairs, name).mean(axis=1) for name in _GLCM]
    hsv = rgb2hsv(image if image.ndim == 3 else gray2rgb(image))
    parts += [_shares(hsv[..., channel], 16, 1) for channel in range(3)]
    if mask is not None:
        whole, nucleus = mask > 0, mask == Region.NUCLEUS
        parts += [_region(whole, grey), _region(nucleus, grey), [nucleus.sum() / whole.sum()]]
    return np.concatenate(parts)


def _tuned(estimator, grid, X, task, train, test):
    pipeline = make_pipeline(StandardScaler(), estimator)
    grid = {f"{pipeline.steps[-1][0]}__{name}": values for name, values in grid.items()}
    inner = inner_splits(task.labels[train], task.groups[train], 3, 0)
    search = GridSearchCV(pipeline, grid, scoring="balanced_accuracy", cv=inner)
    return search.fit(X[train], task.labels[train]).predict(X[test])


def svm_predictions(X, task, train, test):
    grid = {"C": [1, 10, 100], "gamma": np.array([0.1, 1, 10]) / X.shape[1]}
    return _tuned(SVC(class_weight="balanced"), grid, X, task, train, test)


def logistic_predictions(X, task, train, test):
    classifier = LogisticRegression(class_weight="balanced", max_iter=1000)
    return _tuned(classifier, {"C": [0.001, 0.01, 0.1, 1]}, X, task, train, test)
