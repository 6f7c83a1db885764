"""Fitted objects as JSON and arrays, so that a saved model holds no code.

Only a public Morphotex class, or one that a config file names, can be made on loading, and it is recorded by
that public name. Anything else that a user's own stage holds goes through skops.
"""

import pkgutil
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from morphotex.columns import Column
from morphotex.errors import ConfigError, VerificationError
from morphotex.model.catalog import Catalog
from morphotex.model.recipe import MODEL_GROUPS
from morphotex.parameters import checked

_PUBLIC_PACKAGES = ("learners", "descriptors", "filters", "segmentation", "detection", "model")
# Parts of scikit-learn's own estimators that skops does not trust by itself.
_TRUSTED = (
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
)


class State:
    """Translates between objects and a JSON tree whose arrays are kept in ``arrays``."""

    def __init__(self, catalog: Catalog, arrays: dict[str, np.ndarray] | None = None) -> None:
        self.catalog = catalog
        self.arrays = arrays or {}

    def pack(self, value: Any) -> Any:
        """Return the tree for ``value``, adding its arrays to ``arrays``."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if type(value) is list:
            return [self.pack(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self.pack(list(value))}
        if type(value) is dict:
            return {"dict": [self.pack([key, item]) for key, item in value.items()]}
        if isinstance(value, np.ndarray):
            return (
                {"objects": self.pack(value.tolist())}
                if value.dtype == object
                else self._keep("array", value)
            )
        if isinstance(value, Column):
            return {"column": [value.name, value.block, value.kind, value.categories]}
        if name := self._public_name(type(value)):
            return self._pack_object(name, value)
        return self._pack_foreign(value)

    def unpack(self, tree: Any) -> Any:
        """Make the value that `pack` recorded."""
        match tree:
            case list():
                return [self.unpack(item) for item in tree]
            case {"column": [name, block, kind, categories]}:
                return Column(name, block, kind, tuple(categories))
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": pairs}:
                return dict(self.unpack(pairs))
            case {"array": key}:
                return self.arrays[key]
            case {"objects": items}:
                return np.array(self.unpack(items), dtype=object)
            case {"class": name, "params": params, "state": state}:
                return self._unpack_object(name, params, state)
            case {"skops": key}:
                return self._unpack_foreign(self.arrays[key].tobytes())
        return tree

    def _keep(self, kind: str, array: np.ndarray) -> dict[str, str]:
        key = f"a{len(self.arrays)}"
        self.arrays[key] = array
        return {kind: key}

    def _pack_object(self, name: str, value: Any) -> dict[str, Any]:
        params = value.get_params(deep=False)
        # Private attributes are scratch, by scikit-learn's convention; only a user's class may rely on them.
        kept = [key for key in vars(value) if key not in params and ("/" in name or not key.startswith("_"))]
        return {
            "class": name,
            "params": {key: self.pack(item) for key, item in params.items()},
            "state": {key: self.pack(getattr(value, key)) for key in kept},
        }

    def _unpack_object(self, name: str, params: dict[str, Any], state: dict[str, Any]) -> Any:
        owner = self._class(name)
        arguments = {key: self.unpack(item) for key, item in params.items()}
        checked(owner, arguments, called=name)
        # Going through the constructor gives parameters added in later releases their defaults.
        made = owner(**arguments)
        vars(made).update({key: self.unpack(item) for key, item in state.items()})
        return made

    def _public_name(self, owner: type) -> str | None:
        if not issubclass(owner, BaseEstimator):
            return None
        root, package, *_ = [*owner.__module__.split("."), ""]
        if root == "morphotex" and package in _PUBLIC_PACKAGES:
            public = owner.__name__ in import_module(f"morphotex.{package}").__all__
            return f"{package}.{owner.__name__}" if public else None
        return None if root == "sklearn" else self._own_classes.get(owner)

    def _class(self, name: str) -> type:
        group, slash, option = name.partition("/")
        if slash and group in MODEL_GROUPS:
            return self.catalog.stage_class(group, option)
        package, _, public = name.partition(".")
        if package in _PUBLIC_PACKAGES and public in import_module(f"morphotex.{package}").__all__:
            found = pkgutil.resolve_name(f"morphotex.{package}:{public}")
            if isinstance(found, type) and issubclass(found, BaseEstimator):
                return found
        raise VerificationError(f"The model names '{name}', which is not a class that a model may hold.")

    @cached_property
    def _own_options(self) -> list[tuple[str, str]]:
        return [(group, name) for group, name in self.catalog.own_options() if group in MODEL_GROUPS]

    @cached_property
    def _own_classes(self) -> dict[type, str]:
        built = self.catalog.built_classes()
        return {built[option]: "/".join(option) for option in self._own_options if option in built}

    def _untrusted(self, content: bytes) -> tuple[list[str], list[str]]:
        import skops.io

        listed = [
            name for option in self._own_options for name in self.catalog.entry(*option).get("trusted", [])
        ]
        needed = skops.io.get_untrusted_types(data=content)
        return needed, [name for name in needed if name not in (*_TRUSTED, *listed)]

    def _pack_foreign(self, value: Any) -> dict[str, str]:
        import skops.io

        content = skops.io.dumps(value)
        if refused := self._untrusted(content)[1]:
            raise ConfigError(
                f"The model holds {refused}, which could not be loaded safely. If you trust these types, "
                "list them under 'trusted:' in the YAML file of the stage that uses them."
            )
        return self._keep("skops", np.frombuffer(content, np.uint8))

    def _unpack_foreign(self, content: bytes) -> Any:
        import skops.io

        needed, refused = self._untrusted(content)
        if refused:
            raise VerificationError(
                f"The model holds {refused}, which this workspace's conf/ does not trust."
            )
        return skops.io.loads(content, trusted=needed)
