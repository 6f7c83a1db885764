"""Check a stage's parameters against the annotations of its constructor.

One declaration, such as ``radius: Annotated[float, Field(gt=0)]``, gives the check and the message, for
the config and for ``fit`` alike.
"""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from morphotex.errors import ConfigError, suggest

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = int | np.random.RandomState | None

_ANY_CLASS = ConfigDict(arbitrary_types_allowed=True)


@cache
def _declarations(owner: type) -> dict[str, tuple[Any, TypeAdapter[Any]]]:
    declared = {
        name: Any if parameter.annotation is parameter.empty else parameter.annotation
        for name, parameter in inspect.signature(owner, eval_str=True).parameters.items()
    }
    return {name: (hint, TypeAdapter(hint, config=_ANY_CLASS)) for name, hint in declared.items()}


def parameter_names(owner: type) -> list[str]:
    """Return the names that the constructor of ``owner`` takes."""
    return list(_declarations(owner))


def _choices(hint: Any) -> list[Any]:
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for part in get_args(hint) for choice in _choices(part)]


def checked(owner: type, values: Mapping[str, Any], *, called: str) -> dict[str, Any]:
    """Return ``values`` converted to the types that ``owner`` declares; messages name it ``called``."""
    declarations = _declarations(owner)
    converted = {}
    for name, value in values.items():
        if name not in declarations:
            raise ConfigError(f"{called} has no parameter '{name}'. {suggest(name, declarations)}")
        hint, adapter = declarations[name]
        try:
            converted[name] = adapter.validate_python(value)
        except ValidationError as error:
            problem = error.errors()[0]
            choices = _choices(hint) if isinstance(problem["input"], str) else []
            cause = problem["msg"].removeprefix("Value error, ")
            advice = suggest(problem["input"], choices) if choices else f"{cause}."
            raise ConfigError(f"{called}.{name} cannot be {value!r}. {advice}") from None
    return converted


def check_parameters(stage: Any) -> None:
    """Refuse an estimator whose parameters are not what its constructor declares."""
    called, given = type(stage).__name__, stage.get_params(deep=False)
    for name, meant in checked(type(stage), given, called=called).items():
        # The stage keeps what it was given, and "false" is true, and OpenCV takes no 3.0 for 3.
        unusable = (str, float) if isinstance(meant, int) else str if isinstance(meant, float) else ()
        if isinstance(given[name], unusable):
            raise ConfigError(f"{called}.{name} cannot be {given[name]!r}. Give {meant!r}.")
