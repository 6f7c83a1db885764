"""Hydra's override grammar, read into values and search dimensions."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from hydra.core.override_parser import types
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from morphotex.config.recipe import Dimension
from morphotex.errors import ConfigError

MOST_VALUES = 1000
#: The settings of `data` that name things. Their values are text, though they look like 1.10 or true.
NAMING = ("classes", "omit", "positive", "label", "group", "case", "columns", "key", "name", "subfolder")
_NAMING_KEYS = {"task.positive", *(f"data.{name}" for name in NAMING)}

# Hydra's grammar has no letter beyond ASCII, and no quoted key. They pass through it as escapes.
_ESCAPE = re.compile(r"_U([0-9a-f]{6})")
_UNREADABLE = r"""(?<=[{,]) *(['"])((?:(?!\1).)+)\1(?= *:)|[^\x00-\x7f]|_(?=U)"""
_LITERAL = r"\d|(?i:true|false|inf|nan)"


@dataclass(frozen=True)
class Override:
    """``key=value``, or a sweep over ``dimension``."""

    key: str
    value: Any = None
    dimension: Dimension | None = None
    #: An experiment's override gives way, where a user's is an error, if no stage has its parameter.
    optional: bool = False

    @property
    def group(self) -> str:
        return self.key.partition(".")[0]

    def each_value(self) -> list["Override"]:
        """Return the plain overrides that this one sweeps over."""
        if self.dimension is None:
            return [self]
        sweep = self.dimension
        values = sweep.choices or (range(int(sweep.low), int(sweep.high) + 1) if sweep.integer else ())
        if not values:
            raise ConfigError(
                f"'{self.key}' is given an interval, which only `tune` can search. "
                f"For `train`, list the values: {self.key}=a,b,c."
            )
        return [Override(self.key, value, optional=self.optional) for value in values]


@cache
def parse_override(text: str, *, optional: bool = False) -> Override:
    """Read one override, such as ``classifier=rvm,svm`` or ``classifier.C=tag(log, interval(1, 100))``."""
    if "=" not in text:
        raise ConfigError(
            f"'{text}' is not an override. Write KEY=VALUE, such as classifier=svm; a path goes after --data."
        )
    try:
        (parsed,) = OverridesParser.create().parse_overrides([_escaped(text)])
    except HydraException as error:
        raise ConfigError(
            f"Cannot read the override '{text}': {_plain(str(error).splitlines()[0])}. "
            "Put a value that holds commas or brackets in single quotes, inside the shell's quotes."
        ) from error
    if parsed.is_delete() or parsed.package or isinstance(parsed.value(), types.Glob):
        raise ConfigError(f"'{text}': give the wanted values by name, such as select=none.")
    key = _plain(parsed.key_or_group)
    if parsed.is_sweep_override():
        return Override(key, dimension=_dimension(parsed, text), optional=optional)
    return Override(key, _plain(parsed.value()), optional=optional)


def _escaped(text: str) -> str:
    def escapes(letters: str) -> str:
        return "".join(f"_U{ord(letter):06x}" for letter in letters)

    is_naming = text.partition("=")[0].strip("+ ") in _NAMING_KEYS
    pattern = f"{_UNREADABLE}|{_LITERAL}" if is_naming else _UNREADABLE
    return re.sub(pattern, lambda found: escapes(found[2] or found[0]), text)


def _dimension(parsed: types.Override, text: str) -> Dimension:
    sweep = parsed.value()
    if isinstance(sweep, types.IntervalSweep):
        low, high, log = sweep.start or 0, sweep.end or 0, "log" in sweep.tags
        if not low < high or (log and low <= 0):
            raise ConfigError(f"'{text}' needs a lower end below its upper end, and above 0 for 'log'.")
        return Dimension(low=low, high=high, log=log, integer=isinstance(sweep.start, int))
    if isinstance(sweep, types.RangeSweep) and not sweep.step:
        raise ConfigError(f"'{text}' needs a step other than 0.")
    values = tuple(_plain(value) for value in islice(parsed.sweep_iterator(), MOST_VALUES + 1))
    if not 0 < len(values) <= MOST_VALUES:
        raise ConfigError(f"'{text}' must give 1 to {MOST_VALUES} values. For more, use interval(low, high).")
    return Dimension(choices=values)


def _plain(value: Any) -> Any:
    """Take away quotation marks and escapes, at any depth."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    text = value.text if isinstance(value, types.QuotedString) else value
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if isinstance(text, str) else text
