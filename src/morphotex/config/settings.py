"""What one run will do, from the config files and the user's overrides."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Literal

from morphotex.config.catalog import Catalog, read_yaml
from morphotex.config.compose import Composer
from morphotex.config.overrides import Override, parse_override
from morphotex.config.recipe import (
    ESTIMATOR_GROUPS,
    MODEL_GROUPS,
    Chain,
    PlainData,
    Recipe,
    Stage,
    chain_name,
)
from morphotex.config.stages import Editor, read_chain
from morphotex.errors import ConfigError, suggest

RUN_GROUPS = ("data", "task", "search", "evaluation", "compute", "promotion")
GROUPS = (*MODEL_GROUPS, *RUN_GROUPS, "experiment")
MOST_RUNS = 500
#: For work that repeats a recorded run, whose cluster may be gone and whose extra studies are not needed.
LOCAL = Stage(name="local")
FOLDS_ONLY = Stage(name="cv")
DataKind = Literal["pictures", "table", "volumes"]
#: Tells the kind of the data from the ``data`` group's parameters, unless it is an embedded sample.
KindOf = Callable[[Mapping[str, Any]], DataKind | None]
#: The defaults that give way to another for a kind of data. A table's estimator is to keep no training row.
_DEFAULTS_FOR: dict[DataKind, dict[str, tuple[str, Any]]] = {
    "table": dict.fromkeys(ESTIMATOR_GROUPS, ("kernel_ridge", "rbf_network")),
    "volumes": {"descriptor": ("standard", "radiomics")},
}
_SAMPLE_KINDS: dict[Any, DataKind] = {"table": "table", "nodules": "volumes"}
#: A whole config of format 1, such as a ``params.yaml``, lacks these groups, and takes their defaults.
_LATER_GROUPS = ("pool", "regressor")
_TASKS_WITH = {"regressor": "use task=regress or task=grade"}
_ROOT_KEYS = (*GROUPS, "seed")


class Settings(PlainData):
    """A checked config.

    Attributes
    ----------
    swept : dict
        In a sweep, the values that set this run apart.
    stated : tuple of str
        The groups that the user named, so that one which the data makes pointless can be refused.
    """

    recipe: Recipe
    data: Stage
    evaluation: Stage
    compute: Stage
    promotion: Stage
    experiment: str | None = None
    swept: dict[str, Any] = {}
    stated: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """The recipe in a few words, with any swept parameter."""
        values = [f"{key}={value}" for key, value in self.swept.items() if self._is_parameter(key)]
        return " ".join([str(self.recipe), *values])

    def _is_parameter(self, key: str) -> bool:
        group, _, name = key.partition(".")
        taken = (name.removeprefix(f"{stage.name}.") in stage.params for stage in self.recipe.chain(group))
        return group not in MODEL_GROUPS or any(taken)

    def overview(self) -> dict[str, Any]:
        """Return every setting, keyed as its override, with what is searched in place of its value."""
        recipe, flat = self.recipe, self.recipe.overrides() | {"seed": self.recipe.seed}
        for group, chain in recipe.stages.items():
            options = recipe.alternatives.get(group, (chain,))
            flat[group] = ",".join(map(chain_name, options))
            for stage in (stage for option in options for stage in option):
                flat |= {recipe.override_key(group, chain, stage, n): str(d) for n, d in stage.space.items()}
        for group in ("data", "search", "evaluation", "compute", "promotion"):
            if other := recipe.search if group == "search" else getattr(self, group):
                flat |= {group: other.name} | {
                    f"{group}.{name}": value for name, value in other.params.items()
                }
        return flat


def resolve(
    texts: Iterable[str],
    catalog: Catalog,
    *,
    tune: bool = False,
    config_file: Path | None = None,
    own_data: bool = False,
    kind: KindOf = lambda _: None,
) -> list[Settings]:
    """Return the settings of each run: several for a sweep, and always one when tuning.

    ``config_file`` is a config that was composed elsewhere, such as DVC's ``params.yaml``. With ``own_data``,
    an embedded sample's presets give way to none; those of a layout that was chosen for real data stay.
    """
    resolver = _Resolver(catalog, config_file, kind)
    overrides = resolver.with_experiment([parse_override(text) for text in texts])
    if own_data and not config_file:
        overrides = resolver.without_sample(overrides)
    runs = [resolver.tuned(overrides)] if tune else resolver.swept(overrides)
    resolver.editor.refuse_unused()
    return runs


class _Resolver:
    def __init__(self, catalog: Catalog, config_file: Path | None, kind: KindOf) -> None:
        self.kind = kind
        self.catalog = catalog
        self.config_file = config_file
        self.composer = Composer(catalog)
        self.editor = Editor(catalog)

    def with_experiment(self, given: list[Override]) -> list[Override]:
        """Put the experiment's own overrides in front of the user's, which replace them key by key."""
        for override in given:
            if override.group not in _ROOT_KEYS or override.key.startswith(("seed.", "experiment.")):
                raise ConfigError(
                    f"There is no setting '{override.key}'. {suggest(override.group, _ROOT_KEYS)}"
                )
            if override.key == "experiment" and override.dimension:
                raise ConfigError("Experiments cannot be swept. Run them one at a time.")
        config = self._config([o.each_value()[0] for o in given if o.key in GROUPS])
        texts = config.get("overrides") or []
        if "volume_overrides" in config:
            (data,) = self._chain("data", [o.each_value()[0] for o in given if o.group == "data"])
            texts = config["volume_overrides"] if self._kind_of(data) == "volumes" else texts
        preset = [
            parse_override(str(text), optional=True)
            for text in (texts if isinstance(texts, list) else [texts])
        ]
        return list({override.key: override for override in (*preset, *given)}.values())

    def without_sample(self, overrides: list[Override]) -> list[Override]:
        chosen = any(override.key == "data" and not override.optional for override in overrides)
        first = [override.each_value()[0] for override in overrides if override.key in GROUPS]
        if chosen or not self._config(first)["data"].get("sample"):
            return overrides
        return [*(o for o in overrides if o.key != "data"), Override("data", "folder", optional=True)]

    def swept(self, overrides: list[Override]) -> list[Settings]:
        values = [override.each_value() for override in overrides]
        if self._config([options[0] for options in values]).get("tune_only"):
            raise ConfigError("This experiment is a search. Run it with `tune`.")
        if (count := prod(map(len, values))) > MOST_RUNS:
            raise ConfigError(
                f"The sweep has {count} runs, and the limit is {MOST_RUNS}. Use `tune` to search."
            )
        runs: dict[str, Settings] = {}
        for variant in product(*values):
            settings = self._settings(variant)
            settings = settings.replace(recipe=settings.recipe.fixed())
            swept = {v.key: v.value for v, options in zip(variant, values, strict=True) if len(options) > 1}
            # A parameter that only some options have would otherwise repeat the runs of the others.
            runs.setdefault(settings.model_dump_json(), settings.replace(swept=swept))
        return list(runs.values())

    def tuned(self, overrides: list[Override]) -> Settings:
        for override in overrides:
            if override.dimension and override.group not in MODEL_GROUPS:
                raise ConfigError(
                    f"`tune` cannot search over '{override.key}'. Give it one value, or use `train`."
                )
        first = [o.each_value()[0] if o.key in GROUPS else o for o in overrides]
        settings = self._settings(first)
        alternatives = {
            o.key: tuple(self._chain(o.key, [*first, option]) for option in o.each_value())
            for o in overrides
            if o.dimension and o.key in settings.recipe.stages
        }
        (search,) = self._chain("search", first)
        return settings.replace(recipe=settings.recipe.replace(alternatives=alternatives, search=search))

    def _settings(self, overrides: Sequence[Override]) -> Settings:
        config = self._config(overrides)
        run: dict[str, Any] = {group: self._chain(group, overrides)[0] for group in RUN_GROUPS}
        task = run.pop("task")
        del run["search"]
        used = self.catalog.stage_class("task", task.name).stage_groups  # type: ignore[attr-defined]
        stated = tuple(dict.fromkeys(o.group for o in overrides if not o.optional))
        if idle := [group for group in stated if group in MODEL_GROUPS and group not in used]:
            advice = self._instead(idle[0], used, overrides) or "Remove that override"
            other = _TASKS_WITH.get(idle[0], "change the task")
            raise ConfigError(f"task={task.name} has no '{idle[0]}' stage. {advice}, or {other}.")
        seed = next((o.value for o in overrides if o.key == "seed"), config.get("seed", 0))
        seed = int(seed) if isinstance(seed, str) and seed.isdecimal() else seed
        if type(seed) is not int or not 0 <= seed < 2**31:
            raise ConfigError(f"seed cannot be {seed!r}. Give a whole number from 0 to {2**31 - 1}.")
        overrides = [*overrides, *self._defaults_for(run["data"], used, overrides)]
        stages = {group: self._chain(group, overrides) for group in MODEL_GROUPS if group in used}
        recipe = Recipe(task=task, stages=stages, seed=seed)
        return Settings(
            recipe=recipe, experiment=config.get("choices", {}).get("experiment"), stated=stated, **run
        )

    def _instead(self, idle: str, used: Sequence[str], overrides: Sequence[Override]) -> str | None:
        """Advise the task's own kind of estimator, if the other kind was chosen."""
        own = next((group for group in ESTIMATOR_GROUPS if group in used), None)
        if own is None or idle not in ESTIMATOR_GROUPS:
            return None
        options, given = self.catalog.options(own), next(o for o in overrides if o.group == idle)
        if given.key != idle:
            return f"Write {own}{given.key.removeprefix(idle)}={given.value}"
        return f"Write {own}={given.value if given.value in options else ' or '.join(options)}"

    def _defaults_for(
        self, data: Stage, used: Sequence[str], overrides: Sequence[Override]
    ) -> list[Override]:
        """Replace the defaults that do not suit the data, unless the user or an experiment chose them.

        An experiment that only joins other options to the default has not chosen it.
        """
        if self.config_file:
            return []
        replaced = _DEFAULTS_FOR.get(self._kind_of(data), {})
        choices = self._config(overrides)["choices"]
        experiment = self.catalog.entry("experiment", name) if (name := choices.get("experiment")) else {}
        stated, presets = {override.key for override in overrides}, str(experiment.get("defaults", ""))
        joined = [
            Override(group, [option if name == default else name for name in names], optional=True)
            for group, (default, option) in replaced.items()
            for names in (o.value for o in overrides if o.key == group and o.optional)
            if isinstance(names, list) and option not in names
        ]
        return joined + [
            Override(group, option, optional=True)
            for group, (default, option) in replaced.items()
            if group in used
            and choices.get(group) == default
            and group not in stated
            and group not in presets
        ]

    def _kind_of(self, data: Stage) -> DataKind:
        return self.kind(data.params) or _SAMPLE_KINDS.get(data.params.get("sample"), "pictures")

    def _chain(self, group: str, overrides: Sequence[Override]) -> Chain:
        config = self._config(overrides)
        if self.config_file and group in _LATER_GROUPS and group not in config:
            config = self.composer.compose({})
        return self.editor.edited(group, read_chain(config, group, self.catalog), overrides)

    def _config(self, overrides: Sequence[Override]) -> Mapping[str, Any]:
        choices = {override.key: override.value for override in overrides if override.key in GROUPS}
        if self.config_file and choices:
            raise ConfigError(
                f"'{self.config_file}' has chosen every group already. Leave out --config to choose."
            )
        config = read_yaml(self.config_file) if self.config_file else self.composer.compose(choices)
        if unknown := [
            key
            for key in config
            if key not in (*_ROOT_KEYS, "overrides", "volume_overrides", "tune_only", "choices")
        ]:
            raise ConfigError(
                f"A config file sets '{unknown[0]}', which is unknown. {suggest(unknown[0], _ROOT_KEYS)}"
            )
        return config
