"""Which images must stay on one side of every split."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.omissions import leave_out, refuse_heavy_loss
from morphotex.errors import ConfigError, InputError, abridge, count

_ROW_NUMBER = re.compile(r"(row )?\d+")
_ROBOFLOW_COPY = re.compile(r"([^/]+)\.rf\.[0-9a-zA-Z]+\.[^./]+$")


def components(nodes: int, pairs: np.ndarray) -> np.ndarray:
    """Number so many nodes, alike for those that a chain of (pairs, 2) links joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(nodes, nodes))
    return connected_components(links, directed=False)[1]


def join_groups(dataset: Dataset, keys: Mapping[str, str]) -> Dataset:
    """Merge the groups of samples that share a key; ``keys`` is by sample id, and may omit samples.

    A merged group keeps a name that it had, or else takes a key: such names hold across data sets.
    """
    if not (keyed := [sample for sample in dataset.samples if keys.get(sample.id)]):
        return dataset
    # Groups and keys are numbered apart, as a key may be spelled like an unrelated group.
    groups = {name: node for node, name in enumerate(dict.fromkeys(s.group for s in dataset.samples))}
    nodes = {key: node for node, key in enumerate(dict.fromkeys(keys[s.id] for s in keyed), len(groups))}
    ends = np.array([[groups[s.group] for s in keyed], [nodes[keys[s.id]] for s in keyed]], dtype=int)
    texts, unnamed = [*groups, *nodes], set(dataset.ids)
    set_of = components(len(texts), ends.T).tolist()
    best: dict[int, tuple[bool, bool, str]] = {}
    for node, (text, number) in enumerate(zip(texts, set_of, strict=True)):
        rank = (text in unnamed, node >= len(groups), text)
        best[number] = min(best.get(number, rank), rank)
    names = (best[set_of[groups[sample.group]]][2] for sample in dataset.samples)
    return dataset.with_samples(
        s if name == s.group else replace(s, group=name)
        for s, name in zip(dataset.samples, names, strict=True)
    )


def infer_groups(dataset: Dataset, keys: Mapping[str, str], source: str) -> Dataset:
    """Join groups that were inferred, not stated, and say so if that changed any."""
    if not keys:
        return dataset
    joined = join_groups(dataset, keys)
    before, after = (len({sample.group for sample in each.samples}) for each in (dataset, joined))
    if before == after:
        return joined
    message = (
        f"Images are grouped by {source}, which gives {count(after, 'group')}; none crosses a split. "
        "If these are not patients or sources, set data.infer_groups=false."
    )
    return joined.noting(Finding("groups", message))


def group_by_column(
    dataset: Dataset, keys: Mapping[str, Collection[str]], column: str, table: str, *, stated: bool
) -> Dataset:
    """Group images by a table's column; ``keys`` holds what the rows of each listed image say."""
    # An image whose patient is unknown could be any patient's, so no fold is safe for it.
    unknown = [image for image, own in keys.items() if len(own) != 1]
    where = f"in column '{column}' of '{table}'"
    advice = "Fill in every row." + ("" if stated else " To ignore the column, set data.infer_groups=false.")
    refuse_heavy_loss(dataset, unknown, f"have no value, or two, {where}", advice)
    dataset = leave_out(dataset, unknown, "missing_group", f"with no value, or two, {where}")
    known = {image: min(own) for image, own in keys.items() if len(own) == 1}
    return join_groups(dataset, known) if stated else infer_groups(dataset, known, f"the column '{column}'")


def sample_names(dataset: Dataset) -> list[str]:
    """Return what ``--group-pattern`` reads: the paths, or a table's codes such as ``P059-V3``."""
    ids = dataset.ids
    if not dataset.table or not all(map(_ROW_NUMBER.fullmatch, ids[:100])):
        return ids
    columns = ([sample.extras[name] for sample in dataset.samples] for name in dataset.samples[0].extras)
    codes = (cells for cells in columns if len(set(cells)) == len(ids) and not all(map(str.isdigit, cells)))
    return min(codes, key=lambda cells: sum(cell.count(" ") for cell in cells), default=ids)


def compiled_pattern(pattern: str, unit: str, example: str) -> re.Pattern[str]:
    """Return the expression of an option such as ``--group-pattern``, which must capture something."""
    try:
        expression = re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ConfigError(f"--{unit}-pattern '{pattern}' is not a regular expression: {error}.") from None
    if not expression.groups:
        raise ConfigError(
            f"--{unit}-pattern '{pattern}' captures nothing. Put brackets round the part that names "
            f"{example}."
        )
    return expression


def pattern_keys(dataset: Dataset, pattern: str, unit: str = "group") -> dict[str, str]:
    """Return the first capture of ``--group-pattern``, or of another ``unit``'s, in each sample's path."""
    expression = compiled_pattern(pattern, unit, r"the patient, as in '(patient\d+)_'")
    matches = dict(zip(dataset.ids, map(expression.search, sample_names(dataset)), strict=True))
    keys = {name: next(filter(None, match.groups()), "") if match else "" for name, match in matches.items()}
    if missed := [name for name, key in keys.items() if not key]:
        raise InputError(
            f"--{unit}-pattern '{pattern}' finds no {unit} in {len(missed)} of the {len(keys)} paths: "
            f"{abridge(missed)}. Make it match every path, as written here."
        )
    return keys


def join_roboflow_copies(dataset: Dataset) -> Dataset:
    """Keep together the augmented copies that a Roboflow export makes of one photograph."""
    matches = (
        (sample.id, _ROBOFLOW_COPY.search(sample.id)) for sample in dataset.samples if ".rf." in sample.id
    )
    keys = {name: match[1] for name, match in matches if match}
    return infer_groups(dataset, keys, "the photograph that Roboflow copied them from")
