"""Which columns the options name, besides the label and the group."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from morphotex.data.dataset import Dataset
from morphotex.data.options import DataOptions
from morphotex.data.tables import ticks
from morphotex.data.tables.readers import attach_calls
from morphotex.data.tables.sites import attach_sites
from morphotex.errors import ConfigError
from morphotex.io.tables.sheet import Sheet

#: The options that name such columns.
OPTIONS = ("case", "columns", "site", "reader")
_LISTS = ("columns", "reader")


def stated_options(options: DataOptions) -> list[str]:
    """Return those of `OPTIONS` that were given."""
    return [name for name in OPTIONS if getattr(options, name)]


def stated_headings(sheet: Sheet, options: DataOptions) -> dict[str, list[str]]:
    """Return the headings that each of `stated_options` names."""
    return {
        name: _find_headings(sheet, value) if name in _LISTS else [sheet.find(value)]
        for name in stated_options(options)
        for value in [getattr(options, name)]
    }


def _find_headings(sheet: Sheet, stated: str | Sequence[str]) -> list[str]:
    """Return the headings that lists such as ``A,B`` mean. One that holds a comma can be given alone."""
    lists = [stated] if isinstance(stated, str) else stated
    names = (name.strip() for each in lists for name in ([each] if each in sheet.cells else each.split(",")))
    return list(dict.fromkeys(sheet.find(name) for name in names if name))


def without_site_and_readers(sheet: Sheet, options: DataOptions, key: str = "") -> Sheet:
    """Return the table in which to look for the label, patients, features and subgroups. ``key`` stays."""
    if not (options.site or options.reader):
        return sheet
    named = stated_headings(sheet, options)
    named["label"] = ticks.stated_columns(sheet, options.label) if options.label else []
    named["group"] = [sheet.find(options.group)] if options.group else []
    sites, readers = named.get("site", []), named.get("reader", [])
    refuse_label(named["label"], {"site": sites, "reader": readers})
    for option, headings in named.items():
        if option != "reader" and (both := [name for name in readers if name in headings]):
            raise ConfigError(f"Column '{both[0]}' holds a reader's calls, so --{option} cannot name it.")
    needed = [name for name in sites if name in named["group"] or f"{{{name}}}" in (options.masks or "")]
    apart = {*sites, *readers} - {*needed, key}
    return replace(sheet, cells={name: cells for name, cells in sheet.cells.items() if name not in apart})


def attach_site_and_readers(
    dataset: Dataset, sheet: Sheet, rows: Mapping[str, list[int]], options: DataOptions
) -> Dataset:
    """Give each sample the site and the calls that its ``rows`` hold."""
    if options.site:
        dataset = attach_sites(dataset, sheet, rows, sheet.find(options.site))
    readers = _find_headings(sheet, options.reader or ())
    return attach_calls(dataset, sheet, rows, readers) if readers else dataset


def refuse_label(label_columns: Collection[str], headings: Mapping[str, list[str]]) -> None:
    for option, named in headings.items():
        if taken := [name for name in named if name in label_columns]:
            raise ConfigError(f"Column '{taken[0]}' is the label, so --{option} cannot name it.")
