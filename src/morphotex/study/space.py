"""A recipe's search space, in Optuna's terms."""

import json
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from morphotex.config.recipe import Chain, Dimension, Recipe, chain_name

if TYPE_CHECKING:
    from optuna.trial import BaseTrial as Trial


def suggest_recipe(trial: "Trial", recipe: Recipe) -> Recipe:
    """Return the recipe that a trial stands for."""
    stages = {}
    for group, chain in recipe.stages.items():
        if options := {chain_name(option): option for option in recipe.alternatives.get(group, ())}:
            chain = options[str(trial.suggest_categorical(group, list(options)))]
        stages[group] = tuple(
            stage.given(
                **{
                    name: _suggest(trial, recipe.override_key(group, chain, stage, name), dimension)
                    for name, dimension in stage.space.items()
                }
            )
            for stage in chain
        )
    return recipe.replace(stages=stages, alternatives={}, search=None)


def default_point(recipe: Recipe) -> dict[str, Any]:
    """Return the recipe's own choices and values, as far as they lie in its search space."""
    return {
        key: value for group, chain in recipe.stages.items() for key, value in _defaults(recipe, group, chain)
    }


def opening_trials(recipe: Recipe, budget: int) -> tuple[list[dict[str, Any]], bool]:
    """Return the trials to run before sampling, and whether they are the whole space.

    The recipe as given comes first. Then comes every other point, if there are few enough; otherwise each
    alternative option with its own defaults, and each other listed value of the first options alone.
    """
    start = default_point(recipe)
    dimensions = {
        recipe.override_key(group, chain, stage, name): dimension
        for group, chain in recipe.stages.items()
        for stage in chain
        for name, dimension in stage.space.items()
    }
    if (
        not recipe.alternatives
        and 0 < prod(len(dimension.choices) for dimension in dimensions.values()) <= budget
    ):
        points = product(*(map(_category, dimension.choices) for dimension in dimensions.values()))
        grid = [dict(zip(dimensions, point, strict=True)) for point in points]
        return sorted(grid, key=lambda point: not start.items() <= point.items()), True
    others = [
        start | dict(_defaults(recipe, group, chain))
        for group, chains in recipe.alternatives.items()
        for chain in chains[1:]
    ]
    others += [
        start | {key: value}
        for key, dimension in (dimensions.items() if recipe.alternatives else ())
        for value in map(_category, dimension.choices)
        if value != start.get(key)
    ]
    return [start, *others], False


def _defaults(recipe: Recipe, group: str, chain: Chain) -> Iterator[tuple[str, Any]]:
    if group in recipe.alternatives:
        yield group, chain_name(chain)
    for stage in chain:
        for name, dimension in stage.space.items():
            if name in stage.params and stage.params[name] in dimension:
                yield recipe.override_key(group, chain, stage, name), _category(stage.params[name])


def _category(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _suggest(trial: "Trial", key: str, dimension: Dimension) -> Any:
    if dimension.choices:
        categories = [_category(choice) for choice in dimension.choices]
        return dimension.choices[categories.index(trial.suggest_categorical(key, categories))]
    if dimension.integer:
        return trial.suggest_int(key, int(dimension.low), int(dimension.high), log=dimension.log)
    return trial.suggest_float(key, dimension.low, dimension.high, log=dimension.log)
