"""Recognise a model's training samples, their copies, other views and groups in other data.

Fingerprints hold 32-pixel thumbnails, and hashes that confirm a guess, so they stay with the run.
"""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np

from morphotex.audit.backgrounds import without_backgrounds
from morphotex.audit.copies import Fingerprints, copies
from morphotex.audit.pseudonyms import groups_of_format_1, known_samples
from morphotex.audit.related import Pictures
from morphotex.audit.rows import distinctive
from morphotex.audit.secret import Secret
from morphotex.data.dataset import Dataset
from morphotex.data.dicom_patients import read_identifiers
from morphotex.data.groups import pattern_keys
from morphotex.errors import InputError
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.summaries import Summaries, volume_keys


def training_fingerprints(extractor: Extractor, dataset: Dataset) -> dict[str, np.ndarray]:
    """Return what a run keeps, so that its training samples can be recognised in other data."""
    dataset = without_backgrounds(dataset)
    digests = np.array([sample.digest for sample in dataset.samples])
    pattern = dataset.options.group_pattern
    names = [*_real_groups(dataset).values(), *_captures(dataset, pattern).values()]
    stored = {
        "version": np.array(dataset.version),
        "pattern": np.array(pattern or ""),
        "groups": np.unique(_hashed(names, dataset.version)),
        "digests": np.unique(_hashed(digests, dataset.version)),
    }
    if dataset.table:
        return stored | {
            "particular": np.unique(_hashed(digests[distinctive(dataset.table.values)], dataset.version))
        }
    firsts = np.unique(digests, return_index=True)[1]
    records = Summaries.of_files(extractor, dataset).records
    if dataset.decoding.shape:
        stored["volumes"] = np.unique(_hashed(volume_keys(records), dataset.version))
    return stored | vars(Fingerprints.of(records, firsts)) | {"shapes": records["shape"][firsts]}


def seen_before(
    extractor: Extractor, dataset: Dataset, stored: Mapping[str, np.ndarray], secret: Secret | None = None
) -> dict[int, str]:
    """Return the rows that match a run's fingerprints, each with how it is known."""
    salt = str(stored["version"])
    known = _known_patients(dataset, stored, secret)
    seen = dict.fromkeys(np.flatnonzero(known).tolist(), "Its patient or source is in the training data.")
    digests = _hashed((sample.digest for sample in dataset.samples), salt)
    same = np.isin(digests, stored["digests"])
    if dataset.table and dataset.version != salt:
        # Equal rows are common in a table of a few categories.
        same = np.isin(digests, stored.get("particular", ()))
    seen |= dict.fromkeys(np.flatnonzero(same).tolist(), "It is a training sample.")
    if not dataset.table and "thumbnails" in stored:
        records = Summaries.of_files(extractor, dataset).records
        copied = copies(Fingerprints.of(records, np.arange(len(dataset))), Fingerprints.among(stored))
        rows = copied[:, 0]
        if "volumes" in stored:
            again = np.isin(_hashed(volume_keys(records), salt), stored["volumes"])
            rows = np.union1d(rows, np.flatnonzero(again))
        altered = np.setdiff1d(rows, np.flatnonzero(same)).tolist()
        seen |= dict.fromkeys(altered, "It is a copy of a training image.")
        if dataset.options.infer_groups:
            rest = np.setdiff1d(np.arange(len(dataset)), list(seen))
            views = rest[_views(records[rest], stored, len(altered))].tolist()
            seen |= dict.fromkeys(views, "It is another view of a training image.")
    related = np.flatnonzero(np.isin(dataset.groups, dataset.groups[list(seen)])).tolist()
    return {row: seen.get(row, "Another sample of its group is in the training data.") for row in related}


def _known_patients(dataset: Dataset, stored: Mapping[str, np.ndarray], secret: Secret | None) -> np.ndarray:
    """Mark the rows whose group, or whose DICOM patient or study, is in the training data."""
    groups = _real_groups(dataset)
    if not dataset.options.group_pattern:
        groups = _captures(dataset, str(stored["pattern"])) | groups
    identifiers = read_identifiers(dataset)
    known = np.isin(dataset.ids, list(known_samples(identifiers, stored, secret) if secret else ()))
    for names in (groups, *groups_of_format_1(identifiers)):
        hashes = _hashed((names.get(name, "") for name in dataset.ids), str(stored["version"]))
        known |= np.isin(hashes, stored["groups"])
    return known


def _views(records: np.ndarray, stored: Mapping[str, np.ndarray], altered: int) -> list[int]:
    """Return the rows that show a training image turned, cropped or photographed again."""
    prints = Fingerprints.among(stored)
    if not len(prints) or not len(records):
        return []
    # Earlier releases kept only the shorter side. Their images will have had the proportions of these.
    proportions = np.median(records["shape"] / records["shape"].min(axis=1, keepdims=True), axis=0)
    shapes = stored.get("shapes", prints.sides[:, None] * proportions)
    thumbnails = [*map(prints.restored, range(len(prints))), *records["thumbnail"]]
    views = Pictures(thumbnails, np.vstack([shapes, records["shape"]])).views_of_first(len(prints), altered)
    return [number - len(prints) for number in views]


def _captures(dataset: Dataset, pattern: str | None) -> dict[str, str]:
    """Return what a group pattern finds in each name; nothing if the names are of another form."""
    try:
        return pattern_keys(dataset, pattern) if pattern else {}
    except InputError:
        return {}


def _real_groups(dataset: Dataset) -> dict[str, str]:
    """Return by sample id the groups that name a patient or source, not merely a file or a row."""
    stated = dataset.options.group or dataset.options.group_pattern
    mere = set() if stated else {*dataset.ids, *dataset.files}
    return {sample.id: sample.group for sample in dataset.samples if sample.group not in mere}


def _hashed(names: Iterable[str], salt: str) -> np.ndarray:
    hashes = (hashlib.blake2b(f"{salt}/{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(hashes), "<u8")
