import numpy as np
import pytest

from morphotex.learners.kernels.cholesky import inverse_root, solve


@pytest.mark.parametrize("size", [1, 97, 192, 450])
def test_both_ways_equal_numpy_s_solution(size):
    random = np.random.default_rng(size)
    features, targets = random.normal(size=(size, 40)), random.normal(size=(size, 3))
    gram = features @ features.T
    expected, root = np.linalg.solve(gram + 0.01 * np.eye(size), targets), inverse_root(gram.copy, 0.01)
    np.testing.assert_allclose(solve(gram.copy, 0.01, targets), expected, atol=1e-6)
    np.testing.assert_allclose(root.T @ root @ targets, expected, atol=1e-6)
