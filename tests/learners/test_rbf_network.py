import numpy as np
import pytest
from sklearn import datasets
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from morphotex.learners import FeatureEncoder, KernelRidgeClassifier, RBFNetworkClassifier

TABLES = {
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "breast cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "circles": lambda: datasets.make_circles(300, noise=0.1, factor=0.5, random_state=0),
}


@pytest.mark.parametrize("max_centres", [3000, 100])
@pytest.mark.parametrize("table", TABLES)
def test_it_scores_as_kernel_ridge_does(table, max_centres):
    own, peer = (
        cross_val_score(make_pipeline(FeatureEncoder(), learner), *TABLES[table]()).mean()
        for learner in (RBFNetworkClassifier(max_centres=max_centres), KernelRidgeClassifier())
    )
    assert own > max(peer - 0.015, 0.95)


def test_its_answer_is_the_sum_that_its_attributes_state():
    X, y = datasets.make_moons(80, noise=0.2, random_state=0)
    model = RBFNetworkClassifier(gamma=2.0).fit(X, y)
    centred = X - model.origin_
    scores = rbf_kernel(centred, model._centres, 2.0) @ model.weights_ + centred @ model.coef_
    odds = np.diff(np.log(model.predict_proba(X)))
    np.testing.assert_allclose(odds, np.diff(scores + model.intercept_) / model.temperature_, atol=1e-5)


def test_its_weights_are_too_few_to_say_which_of_all_possible_rows_it_saw():
    X = np.random.default_rng(0).integers(2, size=(300, 8)).astype(float)
    model = RBFNetworkClassifier().fit(X, X[:, :3].sum(axis=1) > 1)
    assert len(model.weights_) < len(np.unique(X, axis=0)) < 256


def test_a_column_that_singles_out_one_row_does_not_give_away_its_other_values():
    X, y = datasets.make_classification(100, 10, random_state=0)
    model = RBFNetworkClassifier().fit(np.column_stack([X, 5.0 * (np.arange(100) == 7)]), y)
    np.testing.assert_allclose(model.axes_[:, -1], 0, atol=1e-12)
    assert not model.coef_[-1].any()
