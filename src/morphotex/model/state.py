"""Fitted objects as JSON and arrays, so that a saved model holds no code.

Only a class of ``stored_names.yaml``, or one that a workspace's config names, can be made on loading.
Anything else that a user's own stage holds goes through skops.
"""

import pkgutil
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from morphotex.columns import Column
from morphotex.config.catalog import Catalog, package_yaml
from morphotex.config.recipe import MODEL_GROUPS
from morphotex.errors import ConfigError, VerificationError
from morphotex.parameters import checked

_COMMON_FIELDS = ("n_features_in_", "feature_names_in_")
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


class Stored(NamedTuple):
    """One of our classes in a bundle: its import path, and its attributes by their stored names."""

    path: str
    fields: dict[str, str]


@cache
def stored_classes() -> dict[str, Stored]:
    """Return the classes by their stored names."""
    rows = package_yaml("model/stored_names.yaml").items()
    return {
        name: Stored(
            f"morphotex.{path}", {f.split("=")[0]: f.split("=")[-1] for f in (*fields, *_COMMON_FIELDS)}
        )
        for name, (path, *fields) in rows
    }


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
        if name := self._stored_name(type(value)):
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
        params = value.get_params(deep=False) if isinstance(value, BaseEstimator) else {}
        own = {key: key for key in vars(value) if key not in params}
        fields = stored_classes()[name].fields if name in stored_classes() else own
        unlisted = {key for key in own if key.endswith("_")} - set(fields.values())
        assert not unlisted, f"The row of {name} in stored_names.yaml lacks {unlisted}"
        return {
            "class": name,
            "params": {key: self.pack(item) for key, item in params.items()},
            "state": {key: self.pack(vars(value)[field]) for key, field in fields.items() if field in own},
        }

    def _unpack_object(self, name: str, params: dict[str, Any], state: dict[str, Any]) -> Any:
        group, slash, option = name.partition("/")
        if slash and group in MODEL_GROUPS:
            owner, fields = self.catalog.stage_class(group, option), {key: key for key in state}
        elif stored := stored_classes().get(name):
            owner, fields = pkgutil.resolve_name(stored.path), stored.fields
        else:
            raise VerificationError(f"The model names '{name}', which is not a class that a model may hold.")
        arguments = {key: self.unpack(item) for key, item in params.items()}
        if issubclass(owner, BaseEstimator):
            checked(owner, arguments, called=name)
            # Going through the constructor gives parameters added in later releases their defaults.
            made = owner(**arguments)
        else:
            made = object.__new__(owner)
        vars(made).update({fields[key]: self.unpack(item) for key, item in state.items()})
        return made

    def _stored_name(self, owner: type) -> str | None:
        path = f"{owner.__module__}.{owner.__qualname__}"
        if path.startswith("morphotex."):
            return next((name for name, stored in stored_classes().items() if stored.path == path), None)
        is_own = issubclass(owner, BaseEstimator) and not path.startswith("sklearn.")
        return self._own_classes.get(owner) if is_own else None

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
