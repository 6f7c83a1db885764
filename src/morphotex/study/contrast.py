"""What tells some runs apart: their data, how it was read, their recipes or their seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from morphotex.config.recipe import MODEL_GROUPS
from morphotex.study.record import Record
from morphotex.writing import plain

#: Data options that change no answer, or that other settings repeat.
_UNTELLING = {"name", "sample", "path", "labels", "encoding", "key", "positive", "reader"}


def differing_settings(records: Sequence[Record]) -> list[dict[str, Any]]:
    """Return for each run the settings in which the runs differ. Data options go by their plain names."""
    settings, values = list(map(_settings, records)), defaultdict(set)
    for own in settings:
        for key, value in own.items():
            values[key].add(repr(value))
    differing = {key for key, seen in values.items() if len(seen) > 1}
    # A version says nothing more where each has its own name.
    if len({(own["data"], own["version"]) for own in settings}) == len(values["data"]):
        differing.discard("version")
    return [{key: value for key, value in own.items() if key in differing} for own in settings]


def contrasts(records: Sequence[Record]) -> list[str]:
    """Say what sets each run apart, for a legend. Of a table beside images, its name says enough."""
    kinds = [record.reads_table for record in records]
    among = {kind: [each for each in records if each.reads_table == kind] for kind in set(kinds)}
    settings = {kind: iter(differing_settings(alike)) for kind, alike in among.items()}
    recipes = {kind: {str(each.settings.recipe) for each in alike} for kind, alike in among.items()}
    texts = []
    for record, kind in zip(records, kinds, strict=True):
        own = ({"data": _data_name(record)} if len(among) > 1 else {}) | next(settings[kind])
        stated = spelled({key: value for key, value in own.items() if key not in record.tuned})
        texts.append(f"{record.settings.recipe if len(recipes[kind]) > 1 else ''} {stated}".strip())
    return texts


def _data_name(record: Record) -> str | None:
    options = record.data_options
    return options.name or (options.path.name if options.path else options.sample)


def _settings(record: Record) -> dict[str, Any]:
    options, evaluation = record.data_options, record.settings.evaluation
    return (
        {"data": _data_name(record), "version": record.data.version[:8]}
        | plain(options.model_dump(exclude=_UNTELLING))
        | record.params
        | {"evaluation": "test" if record.kind == "evaluate" else evaluation.name}
        | {f"evaluation.{key}": value for key, value in evaluation.params.items()}
        | {"seed": record.settings.recipe.seed}
    )


def spelled(settings: Mapping[str, Any]) -> str:
    """Spell settings as overrides, less the unset ones and the stages, which a recipe's title names."""
    return " ".join(
        f"{key}={_value(value)}"
        for key, value in settings.items()
        if value is not None and key not in MODEL_GROUPS
    )


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_value, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
