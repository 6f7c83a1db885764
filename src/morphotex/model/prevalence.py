"""The class shares at which probabilities are stated, from ``task.prevalence``."""

from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator
from pydantic_core import PydanticCustomError

from morphotex.data.targets import Target
from morphotex.errors import ConfigError, suggest
from morphotex.io.tables.cells import match_names

#: Leaves probabilities as the classifier gives them.
UNADJUSTED = "unadjusted"
_EQUAL = "equal"
_ROUNDING = 0.021
_FORMS = (
    "Give the share of the --positive class, as 0.05 or 5%; shares by class, in quotes, as "
    "'task.prevalence={cancer:0.05,benign:0.2}'; or equal. A share lies between 0 and 1"
)


def _share(value: Any) -> float:
    with suppress(TypeError, ValueError):
        text = str(value).strip()
        if 0 < (share := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) < 1:
            return share
    raise PydanticCustomError("prevalence", _FORMS)


def _parsed(value: Any) -> Any:
    if value in (None, _EQUAL, UNADJUSTED):
        return value
    if isinstance(value, dict) and value:
        return {str(name): _share(share) for name, share in value.items()}
    return _share(value)


Prevalence = Annotated[float | dict[str, float] | str | None, BeforeValidator(_parsed)]


def class_shares(target: Target, prevalence: Prevalence = None, positive: str | None = None) -> np.ndarray:
    """Return each class's share. Those that are not named divide the rest as they do in ``target``."""
    classes, sizes = target.classes(), np.bincount(target.codes())
    if prevalence == _EQUAL:
        return np.full(len(classes), 1 / len(classes))
    if isinstance(prevalence, float):
        if positive is None:
            raise ConfigError(
                f"task.prevalence={prevalence} does not say of which class. Add --positive CLASS, "
                f"or name it: task.prevalence={{{classes[sizes.argmin()]}:{prevalence}}}."
            )
        prevalence = {positive: prevalence}
    stated = prevalence if isinstance(prevalence, dict) else {}
    shares, meant = np.zeros(len(classes)), match_names(stated, classes)
    for name, share in stated.items():
        if name not in meant:
            raise ConfigError(
                f"task.prevalence names '{name}', which is not a class. {suggest(name, classes)}"
            )
        shares[classes.index(meant[name])] = share
    rest, unnamed = 1 - shares.sum(), shares == 0
    if rest < 1e-9 if unnamed.any() else abs(rest) > _ROUNDING:
        raise ConfigError(
            f"The shares in task.prevalence add up to {shares.sum():g}. "
            "Those of all classes must add up to 1, and those of some classes to less."
        )
    shares[unnamed] = rest * sizes[unnamed] / sizes[unnamed].sum()
    return shares / shares.sum()
