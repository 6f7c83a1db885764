"""Recognise a model's DICOM patients in other data, by pseudonyms that take a secret to confirm."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from morphotex.audit.secret import Secret
from morphotex.data.dataset import Dataset
from morphotex.data.dicom_patients import Identifiers, read_identifiers, without_placeholder


def pseudonymised(
    dataset: Dataset, workspace: Path, *, training: bool
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Return the fingerprints of the DICOM patients and studies, and the pseudonym of each of their groups.

    A group that the user named keeps its name. Only ``training`` on DICOM ids gives the workspace a secret.
    """
    if not (identifiers := without_placeholder(read_identifiers(dataset))):
        return {}, {}
    if not (secret := Secret.of(workspace) if training else Secret.first(workspace)):
        return {}, {}
    names, groups = set(), dict[str, str]()
    for kind, ids in identifiers.items():
        for sample in (sample for sample in dataset.samples if sample.id in ids):
            names.add(name := secret.pseudonym(kind, ids[sample.id]))
            if sample.group in dataset.files:
                groups[sample.group] = min(groups.get(sample.group, name), name)
    return {"pseudonyms": np.array(sorted(names)), "secret": np.array(secret.name)}, groups


def secret_of(stored: Mapping[str, np.ndarray], workspace: Path) -> Secret | None:
    """Return the secret of the stored pseudonyms, if there are any and the workspace has it."""
    return Secret.named(str(stored["secret"]), workspace) if "secret" in stored else None


def known_samples(identifiers: Identifiers, stored: Mapping[str, np.ndarray], secret: Secret) -> set[str]:
    """Return the samples whose patient or study is among the stored pseudonyms."""
    known = set(stored["pseudonyms"])
    return {
        sample
        for kind, ids in identifiers.items()
        for sample, value in ids.items()
        if secret.pseudonym(kind, value) in known
    }


def groups_of_format_1(identifiers: Identifiers) -> Iterator[dict[str, str]]:
    """Yield by sample id the names that format 1 gave to the groups of patients, and of studies."""
    for kind, ids in identifiers.items():
        hashes = {value: hashlib.sha256(f"morphotex {kind} {value}".encode()) for value in set(ids.values())}
        yield {sample: f"{kind}-{hashes[value].hexdigest()[:12]}" for sample, value in ids.items()}
