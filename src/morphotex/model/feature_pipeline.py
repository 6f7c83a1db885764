"""The learned stages in front of an estimator: vocabularies, pooling, outlier removal, selection, scaling."""

from typing import Any

import numpy as np

from morphotex.columns import Column
from morphotex.config.catalog import Catalog
from morphotex.config.recipe import IMAGE_GROUPS, Recipe
from morphotex.data.targets import Target
from morphotex.extraction.features import Features
from morphotex.learners.base import Holdout, fit_with_metadata
from morphotex.learners.encoding import FeatureEncoder


class FeaturePipeline:
    """Turns `Features` into the input of a recipe's estimator.

    Attributes
    ----------
    pool_ : Pooling or None
        Makes a row of the images of a case. ``case_sizes_`` are the fewest and most that one had.
    kept : ndarray
        Which training samples were not removed as outliers.
    support_ : ndarray or None
        The selected columns; ``selected_`` has their names.
    encoder_ : FeatureEncoder or None
        ``None`` for an estimator that takes raw features.
    """

    pool_: Any = None

    def __init__(self, recipe: Recipe, catalog: Catalog) -> None:
        self.recipe = recipe
        self.catalog = catalog

    def estimator(self) -> Any:
        """Return the recipe's estimator, not yet fitted."""
        return self.catalog.build_chain(self.recipe, self.recipe.estimator_group)[0]

    def key(self) -> tuple[str, bool]:
        """Equal for recipes that can share a fitted pipeline."""
        selector, groups = self.recipe.stage("select"), [*IMAGE_GROUPS, "pool", "clean", "select"]
        if selector and self.catalog.takes("select", selector.name, "estimator"):
            groups.append("classifier")
        return self.recipe.key(*groups), self._keeps_raw()

    def fit(
        self, features: Features, target: Target, groups: np.ndarray, test: Features | None = None
    ) -> Holdout:
        """Fit on ``features`` alone; return the estimator's input for the kept samples and for ``test``."""
        y, groups = target.codes(), np.unique(groups, return_inverse=True)[1]
        self.learned_ = features.learn(y)
        if features.members:
            (self.pool_,) = self.catalog.build_chain(self.recipe, "pool")
            cases = list(features.cases(self.learned_))
            self.case_sizes_ = min(map(len, cases)), max(map(len, cases))
            X = self.pool_.fit_pool(cases, y, groups, features.columns(self.learned_))
        else:
            X = self.matrix(features)
        columns = self.columns(features)
        self.kept, self.support_, self.selected_ = np.ones(len(y), bool), None, []
        for cleaner in self.catalog.build_chain(self.recipe, "clean"):
            self.kept = cleaner.fit(FeatureEncoder().fit_transform(X, columns=columns), y).keep_
            X, y, groups = X[self.kept], y[self.kept], groups[self.kept]
        # Selectors tell strata apart, which a regressor cannot do for them.
        classifier = self.estimator() if target.classes() else None
        for selector in self.catalog.build_chain(self.recipe, "select", estimator=classifier):
            self.support_ = fit_with_metadata(selector, X, y, groups, columns).get_support(indices=True)
            X, columns = X[:, self.support_], [columns[index] for index in self.support_]
            self.selected_ = [column.name for column in columns]
        self.encoder_ = None if self._keeps_raw() else FeatureEncoder().fit(X, columns=columns)
        if self.encoder_:
            X, columns = self.encoder_.transform(X), self.encoder_.columns_
        return Holdout(X, y, groups, columns, self.transform(test) if test else X[:0])

    def transform(self, features: Features) -> np.ndarray:
        """Return the estimator's input."""
        return self.encoded(self.matrix(features))

    def matrix(self, features: Features) -> np.ndarray:
        """Return a row for each sample, before any selection or scaling."""
        return features.matrix(self.learned_, self.pool_)

    def columns(self, features: Features) -> list[Column]:
        """Name the columns of `matrix`."""
        return features.columns(self.learned_, self.pool_)

    def chosen(self, X: np.ndarray) -> np.ndarray:
        """Keep the selected columns of what `matrix` gave."""
        return X if self.support_ is None else X[:, self.support_]

    def encoded(self, X: np.ndarray) -> np.ndarray:
        """Select and scale what `matrix` gave."""
        X = self.chosen(X)
        return self.encoder_.transform(X) if self.encoder_ else X

    def _keeps_raw(self) -> bool:
        group = self.recipe.estimator_group
        estimator = self.catalog.stage_class(group, self.recipe.chain(group)[0].name)
        return getattr(estimator, "raw_features", False)
