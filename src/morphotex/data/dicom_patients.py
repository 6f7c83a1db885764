"""The patients and studies that DICOM files name. Their ids are compared, and never passed on."""

from collections.abc import Mapping

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import infer_groups
from morphotex.executors.local import thread_map
from morphotex.io import dicom
from morphotex.io.folders import is_dicom_file

#: For "patient" and "study", the id that each sample's file states, by sample id.
Identifiers = dict[str, dict[str, str]]


def read_identifiers(dataset: Dataset, workers: int | None = None) -> Identifiers:
    """Read the headers of the samples' DICOM files, unless groups are not to be inferred."""
    paths = {s.id: s.path for s in dataset.samples if s.path and dataset.options.infer_groups}
    files = [path for path in set(paths.values()) if is_dicom_file(path.parent, path.name)]
    headers = dict(zip(files, thread_map(dicom.identifiers, files, workers), strict=True))
    identifiers: Identifiers = {}
    for sample, path in paths.items():
        for kind, value in zip(("patient", "study"), headers.get(path, ("", "")), strict=True):
            if value:
                identifiers.setdefault(kind, {})[sample] = value
    return dict(sorted(identifiers.items()))


def without_placeholder(identifiers: Identifiers) -> Identifiers:
    """Drop a patient id that every file has, as an anonymiser leaves it."""
    patients = identifiers.get("patient", {})
    is_placeholder = len(patients) > 1 and len(set(patients.values())) == 1
    return {kind: ids for kind, ids in identifiers.items() if kind != "patient" or not is_placeholder}


def join_dicom_patients(dataset: Dataset, workers: int | None) -> Dataset:
    """Keep together the DICOM files of one patient and of one study.

    A group is named after its first file. Folds follow the groups' names, so those depend on no secret.
    """
    telling = without_placeholder(identifiers := read_identifiers(dataset, workers))
    if telling != identifiers:
        message = (
            "All the DICOM files have the same patient id, so their studies are the groups. "
            "If a patient has several studies, name the patients with --group or --group-pattern."
        )
        dataset = dataset.noting(Finding("groups", message))
    for kind, ids in telling.items():
        source = "their DICOM patient id" if kind == "patient" else "their DICOM study"
        dataset = infer_groups(dataset, _first_files(ids), source)
    return dataset


def _first_files(ids: Mapping[str, str]) -> dict[str, str]:
    firsts: dict[str, str] = {}
    return {sample: firsts.setdefault(value, sample) for sample, value in ids.items()}
