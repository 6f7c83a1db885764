"""Read a composed config's groups as stages, lay overrides over them, and check them."""

from collections.abc import Iterable, Mapping
from typing import Any

from morphotex.config.catalog import Catalog, target_of
from morphotex.config.overrides import Override, parse_override
from morphotex.config.recipe import CHAINED_GROUPS, Chain, Dimension, Stage, chain_name
from morphotex.errors import ConfigError, suggest
from morphotex.parameters import checked, parameter_names
from morphotex.writing import plain

_NOT_PARAMETERS = ("_target_", "space", "trusted")


def read_chain(config: Mapping[str, Any], group: str, catalog: Catalog) -> Chain:
    """Return the stages of one group."""
    node = config.get(group) or {}
    if not isinstance(node, dict):
        raise ConfigError(
            f"In a config file, choose '{group}' under 'defaults:', as '- override /{group}: {node}'."
        )
    if group in CHAINED_GROUPS:
        # An entry without a class is an experiment's setting for an option that the user replaced.
        chain = tuple(_stage(group, name, entry) for name, entry in node.items() if "_target_" in entry)
    else:
        name = config.get("choices", {}).get(group) or _option_with(node, group, catalog)
        chain = () if name == "none" else (_stage(group, name, node),)
    return chain if "choices" in config else tuple(_with_changes_pinned(group, s, catalog) for s in chain)


def default_stage(group: str, name: str, catalog: Catalog) -> Stage:
    """Return an option as its file has it."""
    return Editor(catalog).edited(group, (_stage(group, name, catalog.entry(group, name)),), ())[0]


def _with_changes_pinned(group: str, stage: Stage, catalog: Catalog) -> Stage:
    """In a config that was composed elsewhere, a value that differs from its file's came from an override."""
    filed = catalog.entry(group, stage.name)
    return stage.given(**{name: value for name, value in stage.params.items() if value != filed.get(name)})


def _option_with(node: Mapping[str, Any], group: str, catalog: Catalog) -> str:
    """Name an option by its class, for a config that was composed elsewhere, as by DVC."""
    options = [
        name for name in catalog.options(group) if catalog.target(group, name) == target_of(group, node)
    ]
    if not options:
        raise ConfigError(f"No file in conf/{group}/ has the class '{node.get('_target_')}'.")
    same = (name for name in options if catalog.entry(group, name) == node)
    return "folder" if group == "data" else next(same, options[0])


def _stage(group: str, name: str, entry: Mapping[str, Any]) -> Stage:
    params = {key: value for key, value in entry.items() if key not in _NOT_PARAMETERS}
    space = {
        key: _dimension(f"{group}.{key}", sweep)
        for key, sweep in (entry.get("space") or {}).items()
        if sweep is not None
    }
    return Stage(name=name, params=params, space=space)


def _dimension(key: str, sweep: Any) -> Dimension:
    if isinstance(sweep, list):
        return Dimension(choices=tuple(sweep))
    override = parse_override(f"{key}={sweep}")
    return override.dimension or Dimension(choices=(override.value,))


class Editor:
    """Applies ``group.parameter=value`` overrides, and remembers those that no stage could take."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._used: set[str] = set()
        self._offered: dict[str, list[tuple[str, str]]] = {}

    def edited(self, group: str, chain: Chain, overrides: Iterable[Override]) -> Chain:
        """Return ``chain`` with the overrides of its group applied, and every value checked."""
        for override in overrides:
            if override.group == group and override.key != group:
                chain = tuple(self._edit(stage, override) for stage in chain)
                if not override.optional:
                    self._offered.setdefault(override.key, []).extend((group, stage.name) for stage in chain)
        return tuple(self._checked(group, stage) for stage in chain)

    def refuse_unused(self) -> None:
        """Raise for an override that fitted no stage of any variant."""
        for key, options in self._offered.items():
            if key in self._used:
                continue
            group, _, parameter = key.partition(".")
            if not options:
                raise ConfigError(
                    f"'{key}' sets nothing, because {group}=none. Choose an option for '{group}' too."
                )
            valid = {
                name for option in options for name in parameter_names(self.catalog.stage_class(*option))
            }
            chosen = chain_name(tuple(Stage(name=name) for _, name in dict.fromkeys(options)))
            raise ConfigError(f"{group}={chosen} has no parameter '{parameter}'. {suggest(parameter, valid)}")

    def _edit(self, stage: Stage, override: Override) -> Stage:
        parameter = override.key.partition(".")[2].removeprefix(f"{stage.name}.")
        if not self.catalog.takes(override.group, stage.name, parameter):
            return stage
        self._used.add(override.key)
        if override.dimension is None:
            return stage.given(**{parameter: override.value})
        return stage.replace(space=stage.space | {parameter: override.dimension})

    def _checked(self, group: str, stage: Stage) -> Stage:
        owner = self.catalog.stage_class(group, stage.name)

        def converted(name: str, value: Any) -> Any:
            return plain(checked(owner, {name: value}, called=group)[name])

        space = {}
        for name, dimension in stage.space.items():
            if dimension.choices:
                space[name] = Dimension(choices=tuple(converted(name, value) for value in dimension.choices))
            else:
                ends = [converted(name, end) for end in (dimension.low, dimension.high)]
                space[name] = dimension.replace(
                    integer=dimension.integer or all(type(end) is int for end in ends)
                )
        return stage.replace(
            params={name: converted(name, value) for name, value in stage.params.items()}, space=space
        )
