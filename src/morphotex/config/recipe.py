"""A recipe: the stages of a model as plain data, with what a search may change."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

#: A task that learns from features has one of these groups.
ESTIMATOR_GROUPS = ("classifier", "regressor")
#: The groups whose stages make up a model, in the order in which data passes through them.
MODEL_GROUPS = (
    "preprocess",
    "segment",
    "detector",
    "descriptor",
    "pool",
    "clean",
    "select",
    *ESTIMATOR_GROUPS,
)
#: Those whose stages see one image and no label, and so are cached.
IMAGE_GROUPS = ("preprocess", "segment", "descriptor")
#: The groups in which several stages can be chained or joined.
CHAINED_GROUPS = ("preprocess", "descriptor")


class PlainData(BaseModel):
    """A value that cannot change and that survives JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return self.model_copy(update=changes)


class Dimension(PlainData):
    """The values that a search may give one parameter: ``choices``, or else an interval."""

    choices: tuple[Any, ...] = ()
    low: float = 0
    high: float = 0
    log: bool = False
    integer: bool = False

    def __str__(self) -> str:
        if self.choices:
            return ",".join(map(str, self.choices))
        span = f"interval({self.low:g}, {self.high:g})"
        return f"tag(log, {span})" if self.log else span

    def __contains__(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return isinstance(value, int | float) and self.low <= value <= self.high


class Stage(PlainData):
    """One option of a config group. Its name, never an import path, says which class it is."""

    name: str
    params: dict[str, Any] = {}
    space: dict[str, Dimension] = {}

    def given(self, **params: Any) -> Self:
        """Return the stage with these parameters fixed."""
        space = {name: dimension for name, dimension in self.space.items() if name not in params}
        return self.replace(params=self.params | params, space=space)


Chain = tuple[Stage, ...]


def chain_name(chain: Chain) -> str:
    """Spell a chain as its override does."""
    names = [stage.name for stage in chain] or ["none"]
    return names[0] if len(names) == 1 else f"[{','.join(names)}]"


class Recipe(PlainData):
    """Everything that decides what is learned from a data set.

    Attributes
    ----------
    stages : dict
        The chain of each of `MODEL_GROUPS` that the task uses; ``none`` is the empty chain.
    alternatives : dict
        For a group whose option is itself searched, the chains to choose from.
    search : Stage or None
        The sampler and budget; ``None`` when nothing is tuned.
    """

    task: Stage
    stages: dict[str, Chain]
    alternatives: dict[str, tuple[Chain, ...]] = {}
    search: Stage | None = None
    seed: int = 0

    def chain(self, group: str) -> Chain:
        return self.stages.get(group, ())

    def stage(self, group: str) -> Stage | None:
        """Return the one stage of a group that is not chained."""
        return next(iter(self.chain(group)), None)

    @property
    def estimator_group(self) -> str:
        """The one of `ESTIMATOR_GROUPS` that it has."""
        return next(group for group in ESTIMATOR_GROUPS if group in self.stages)

    def each_stage(self) -> Iterator[tuple[str, Stage]]:
        return ((group, stage) for group, chain in self.stages.items() for stage in chain)

    @property
    def is_searchable(self) -> bool:
        return bool(self.alternatives) or any(stage.space for _, stage in self.each_stage())

    def override_key(self, group: str, chain: Chain, stage: Stage, parameter: str) -> str:
        """Spell a parameter as an override. It names its option unless the group has only that one."""
        alone = len(chain) == 1 and group not in self.alternatives
        return f"{group}.{parameter}" if alone else f"{group}.{stage.name}.{parameter}"

    def with_chain(self, group: str, chain: Iterable[Stage]) -> Self:
        return self.replace(stages=self.stages | {group: tuple(chain)})

    def only(self, groups: Iterable[str]) -> Self:
        """Drop the stages of every other group."""
        kept = set(groups)
        return self.replace(
            stages={group: chain for group, chain in self.stages.items() if group in kept},
            alternatives={group: chains for group, chains in self.alternatives.items() if group in kept},
        )

    def fixed(self) -> Self:
        """Return the recipe with nothing left to search."""
        stages = {group: tuple(s.replace(space={}) for s in chain) for group, chain in self.stages.items()}
        return self.replace(stages=stages, alternatives={}, search=None)

    def key(self, *groups: str) -> str:
        """Return text that is equal for recipes whose stages in ``groups``, or in all, are the same."""
        chosen = [[(s.name, s.params) for s in self.chain(group)] for group in groups or MODEL_GROUPS]
        return json.dumps(chosen, sort_keys=True)

    def overrides(self) -> dict[str, Any]:
        """Return every choice and parameter, keyed as on the command line."""
        fixed, flat = self.fixed(), dict[str, Any](task=self.task.name)
        flat |= {f"task.{name}": value for name, value in self.task.params.items()}
        for group, chain in self.stages.items():
            flat[group] = chain_name(chain)
            flat |= {
                fixed.override_key(group, chain, s, name): value
                for s in chain
                for name, value in s.params.items()
            }
        return flat

    def searched_in(self, chosen: "Recipe") -> set[str]:
        """Return the keys of ``chosen.overrides()`` that a search of this recipe decided."""
        keys = set(self.alternatives)
        for group, chain in self.stages.items():
            for option in self.alternatives.get(group, (chain,)):
                if chain_name(option) == chain_name(chosen.chain(group)):
                    keys |= {chosen.override_key(group, option, s, name) for s in option for name in s.space}
        return keys

    def __str__(self) -> str:
        options = (self.alternatives.get(group, (chain,)) for group, chain in self.stages.items())
        return " > ".join("|".join(map(chain_name, chains)) for chains in options if any(chains))
