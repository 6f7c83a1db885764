"""The learned stages in front of a classifier: vocabularies, outlier removal, selection and scaling."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from morphotex.columns import Column
from morphotex.descriptors.base import LearnedDescriptor
from morphotex.learners.base import Holdout, fit_told
from morphotex.learners.encoding import FeatureEncoder
from morphotex.model.features import Described, FeatureStore
from morphotex.model.recipe import Recipe


class Front(BaseEstimator):
    """Turns what the descriptors gave into the classifier's input.

    Attributes
    ----------
    learned_ : list
        For each descriptor, its fitted self if it learns, else ``None``.
    support_ : ndarray or None
        The selected columns.
    encoder_ : FeatureEncoder or None
        ``None`` for a classifier that takes raw features.
    selected_ : list of str
        The names of the selected columns.
    """

    @classmethod
    def learn(
        cls, store: FeatureStore, recipe: Recipe, rows: np.ndarray, test: np.ndarray
    ) -> tuple[Self, Holdout, np.ndarray]:
        """Fit on ``rows`` alone.

        Returns the front, the classifier's input for ``rows`` and ``test``, and the rows that were removed as
        outliers. Test rows are never removed.
        """
        self, described = cls(), store.described(recipe)
        y = np.unique(store.dataset.labels[rows], return_inverse=True)[1]
        groups = np.unique(store.dataset.groups[rows], return_inverse=True)[1]
        training = [output[rows] for output in described]
        columns = self._learn_descriptors(store, recipe, training, y)
        X, removed = self.features(training), rows[:0]
        del training
        if stage := recipe.stage("clean"):
            cleaner = store.catalog.build("clean", stage, random_state=recipe.seed)
            keep = cleaner.fit(FeatureEncoder().fit_transform(X, columns=columns), y).keep_
            X, y, groups, removed = X[keep], y[keep], groups[keep], rows[~keep]
        classifier = build_classifier(store, recipe)
        raw = getattr(classifier, "raw_features", False)
        self.support_, self.selected_ = None, []
        if stage := recipe.stage("select"):
            selector = store.catalog.build("select", stage, random_state=recipe.seed, estimator=classifier)
            self.support_ = fit_told(selector, X, y, groups, columns).get_support(indices=True)
            X, columns = X[:, self.support_], [columns[index] for index in self.support_]
            self.selected_ = [column.name for column in columns]
        self.encoder_ = None if raw else FeatureEncoder().fit(X, columns=columns)
        if self.encoder_:
            X, columns = self.encoder_.transform(X), self.encoder_.columns_
        X_test = self.transform([output[test] for output in described]) if len(test) else X[:0]
        return self, Holdout(X, y, groups, columns, X_test), removed

    @staticmethod
    def key(store: FeatureStore, recipe: Recipe) -> tuple[str, bool]:
        """Equal for recipes that can share a front."""
        groups = ["preprocess", "segment", "descriptor", "clean", "select"]
        selector, (classifier,) = recipe.stage("select"), recipe.chain("classifier")
        if selector and store.catalog.takes("select", selector.name, "estimator"):
            groups.append("classifier")
        classifier_class = store.catalog.stage_class("classifier", classifier.name)
        return recipe.key(*groups), getattr(classifier_class, "raw_features", False)

    def features(self, described: Sequence[Described]) -> np.ndarray:
        """Return the raw feature matrix, before selection and scaling."""
        parts = [
            learned.encode(list(output)).astype(np.float32, copy=False) if learned else output
            for learned, output in zip(self.learned_, described, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def transform(self, described: Sequence[Described]) -> np.ndarray:
        """Return the classifier's input."""
        return self.encoded(self.features(described))

    def encoded(self, X: np.ndarray) -> np.ndarray:
        """Select and scale what `features` gave."""
        X = X if self.support_ is None else X[:, self.support_]
        return self.encoder_.transform(X) if self.encoder_ else X

    def _learn_descriptors(
        self, store: FeatureStore, recipe: Recipe, training: list[Described], y: np.ndarray
    ) -> list[Column]:
        if store.dataset.table:
            self.learned_: list[LearnedDescriptor | None] = [None]
            return list(store.dataset.table.columns)
        imaging = store.imaging(recipe)
        self.learned_ = [
            descriptor.learn(list(output), y) if isinstance(descriptor, LearnedDescriptor) else None
            for descriptor, output in zip(imaging.descriptors, training, strict=True)
        ]
        return imaging.columns()


def build_classifier(store: FeatureStore, recipe: Recipe) -> Any:
    """Return the recipe's classifier, not yet fitted."""
    (stage,) = recipe.chain("classifier")
    return store.catalog.build("classifier", stage, random_state=recipe.seed)
