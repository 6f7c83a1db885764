"""Recognise a model's training samples, their copies and their groups in other data.

Marks travel with an exported model, so they hold no name: only hashes, and a 32-pixel thumbnail an image.
"""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.groups import pattern_keys
from morphotex.errors import InputError
from morphotex.model.features import FeatureStore
from morphotex.model.glances import Glances
from morphotex.study.audit.likeness import Prints, copies
from morphotex.study.audit.rows import distinctive


def training_marks(store: FeatureStore) -> dict[str, np.ndarray]:
    """Return what a run keeps, so that its training samples can be recognised in other data."""
    dataset = store.dataset
    digests = np.array([sample.digest for sample in dataset.samples])
    pattern = dataset.options.get("group_pattern")
    names = [*_real_groups(dataset).values(), *_captures(dataset, pattern).values()]
    marks = {
        "version": np.array(dataset.version),
        "pattern": np.array(pattern or ""),
        "groups": np.unique(_hashed(names, dataset.version)),
        "digests": np.unique(_hashed(digests, dataset.version)),
    }
    if dataset.table:
        return marks | {
            "particular": np.unique(_hashed(digests[distinctive(dataset.table.values)], dataset.version))
        }
    firsts = np.unique(digests, return_index=True)[1]
    return marks | vars(Prints.of(Glances.of_files(store).records, firsts))


def seen_before(store: FeatureStore, marks: Mapping[str, np.ndarray]) -> dict[int, str]:
    """Return the rows that a model with these `training_marks` was trained on, each with how it is known."""
    dataset, salt = store.dataset, str(marks["version"])
    groups = _real_groups(dataset)
    if not dataset.options.get("group_pattern"):
        groups = _captures(dataset, str(marks["pattern"])) | groups
    known = np.isin(_hashed((groups.get(name, "") for name in dataset.ids), salt), marks["groups"])
    seen = dict.fromkeys(np.flatnonzero(known).tolist(), "Its patient or source is in the training data.")
    if not dataset.table and "thumbnails" in marks:
        prints = Prints.of(Glances.of_files(store).records, np.arange(len(dataset)))
        seen |= dict.fromkeys(
            copies(prints, Prints.among(marks))[:, 0].tolist(), "It is a copy of a training image."
        )
    digests = _hashed((sample.digest for sample in dataset.samples), salt)
    same = np.isin(digests, marks["digests"])
    if dataset.table and dataset.version != salt:
        # Equal rows are common in a table of a few categories.
        same = np.isin(digests, marks.get("particular", ()))
    seen |= dict.fromkeys(np.flatnonzero(same).tolist(), "It is a training sample.")
    related = np.flatnonzero(np.isin(dataset.groups, dataset.groups[list(seen)])).tolist()
    return {row: seen.get(row, "Another sample of its group is in the training data.") for row in related}


def _captures(dataset: Dataset, pattern: str | None) -> dict[str, str]:
    """Return what a group pattern finds in each name; nothing if the names are of another form."""
    try:
        return pattern_keys(dataset, pattern) if pattern else {}
    except InputError:
        return {}


def _real_groups(dataset: Dataset) -> dict[str, str]:
    """Return by sample id the groups that name a patient or source, not merely a file or a row."""
    stated = dataset.options.get("group") or dataset.options.get("group_pattern")
    mere = set() if stated else {*dataset.ids, *dataset.files}
    return {sample.id: sample.group for sample in dataset.samples if sample.group not in mere}


def _hashed(names: Iterable[str], salt: str) -> np.ndarray:
    hashes = (hashlib.blake2b(f"{salt}/{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(hashes), "<u8")
