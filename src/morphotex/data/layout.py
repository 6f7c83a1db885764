"""What an image's folders say: its class, its patient, and its part of a given split."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import infer_groups
from morphotex.data.omissions import leave_out
from morphotex.data.options import DataOptions
from morphotex.data.parts import part_name
from morphotex.errors import InputError, abridge
from morphotex.io.folders import split_name
from morphotex.io.tables.cells import match_names, merge_spellings, tidy, value_key

_CONTAINER = re.compile(r"images?|imgs?|(?:jpeg|png)images|dicom", re.IGNORECASE)
_PERSON = re.compile(
    r"(?:patient|pat|pt|p|subject|subj|sub|case|donor|participant|animal|mouse)[\W_]*(?:id)?[\W_]*\d.*|\d{4,}",
    re.IGNORECASE,
)
_NUMBERED_KIND = re.compile(
    r"\d|(?:class|label|grade|stage|type|level|score|category|birads|images?|.*part|batch|fold|set)[\W_]*\d+",
    re.IGNORECASE,
)
_SOURCE = re.compile(
    r"(?:patient|subject|participant|fold|batch|site|cent(?:er|re)|hospital|scanner)[\W_]*(?:\d+|[a-z])"
    r"|\d{4}[-_.]\d\d[-_.]\d\d",
    re.IGNORECASE,
)
_MAGNIFICATION = re.compile(r"\d+ ?[x×]|[x×]\d+0", re.IGNORECASE)
#: Fewer subfolders than this, the same ones under each folder, are as likely classes as people.
_FEWEST_SHARED_PATIENTS = 5
#: With fewer folders than these, names such as p16, p53 and p63 are more likely classes than patients.
_FEWEST_PATIENTS, _FEWEST_UNNUMBERED_PATIENTS = 4, 10

#: For each folder that holds images, the names on the way to it that are still to be explained.
Trails = dict[str, list[str]]


def has_class_folders(images: Iterable[str]) -> bool:
    """Say whether folders sort the images by something other than their patient or their part of a split."""
    trails = {folder: _trail(folder) for folder in {split_name(image)[0] for image in images}}
    _take_parts(trails)
    return len({tuple(trail) for trail in trails.values()}) > 1 and not _are_people(_level(trails, 0))


def read_layout(dataset: Dataset, options: DataOptions, *, labelled: bool) -> Dataset:
    """Fill in labels, parts and groups from the folders. Labels and parts from a table are kept."""
    folder_of = {sample.id: dataset.folder_of(sample) for sample in dataset.samples}
    trails = {folder: _trail(folder) for folder in set(folder_of.values())}
    parts = _take_parts(trails)
    from_table = any(sample.label for sample in dataset.samples)
    if options.layout == "auto":
        _unwrap(trails, need_classes=labelled and not from_table)
        _drop_magnifications(trails)
    classes_first = options.layout == "class/group" or (
        options.layout == "auto" and not _starts_with_patients(trails, dataset, folder_of, labelled)
    )
    if classes_first and options.layout == "auto" and labelled and not from_table:
        _refuse_crossed_levels(trails)
    labels, rest = {}, {}
    for folder, trail in trails.items():
        place = 0 if classes_first else 1
        labels[folder] = trail[place] if len(trail) > place else ""
        rest[folder] = trail[1:] if classes_first else trail if from_table else trail[:1]
    patients = _patients({folder: names for folder, names in rest.items() if trails[folder]})
    samples = (
        replace(
            sample,
            label=sample.label if from_table else labels[folder_of[sample.id]],
            part=sample.part or parts.get(folder_of[sample.id], ""),
        )
        for sample in dataset.samples
    )
    dataset = dataset.with_samples(samples)
    if from_table and dataset.target_type.categorical:
        dataset = _note_disagreement(dataset, {name: labels[folder] for name, folder in folder_of.items()})
    elif parts and labelled and not from_table:
        outside = [name for name, folder in folder_of.items() if folder not in parts]
        dataset = leave_out(dataset, outside, "unlabelled", "outside the train, valid and test folders")
    if not classes_first and not from_table and options.layout == "auto" and any(labels.values()):
        message = "The folders are read as <patient>/<class>. If that is wrong, set data.layout=class/group."
        dataset = dataset.noting(Finding("layout", message))
    if not options.infer_groups:
        return dataset
    # A patient whose folder is in two classes is one patient; two who share a name lose nothing by it.
    keys = {name: patients[folder] for name, folder in folder_of.items() if patients.get(folder)}
    spelling = merge_spellings(keys.values())
    return infer_groups(dataset, {name: spelling[key] for name, key in keys.items()}, "their folder")


def _trail(folder: str) -> list[str]:
    """Drop folders that only hold: `images`, and the repeat that unpacking `cats.zip` into `cats` makes."""
    names = [tidy(name) for name in folder.split("/") if name and not _CONTAINER.fullmatch(name)]
    steps = zip(names, ["", *names], strict=False)
    return [name for name, before in steps if name != before or name.isdigit() or part_name(name)]


def _take_parts(trails: Trails) -> dict[str, str]:
    """Remove the train, valid and test folders from the trails, and return each folder's part."""
    found = {}
    for folder, trail in trails.items():
        if name := next(filter(part_name, trail), None):
            found[folder] = name
    kinds = set(map(part_name, found.values()))
    everywhere = len(found) == sum(map(bool, trails.values()))
    # "test" and "valid" are also names of classes, beside "control" and "invalid".
    split = ("train" in kinds and len(kinds) > 1) or (everywhere and kinds != {"valid"})
    # `test1`, `test2` and so on are experiments, whose images belong together.
    if not split or ("train" not in kinds and len(set(map(value_key, found.values()))) > len(kinds)):
        return {}
    for folder, name in found.items():
        trails[folder].remove(name)
    return {folder: part_name(name) for folder, name in found.items()}


def _level(trails: Trails, depth: int) -> set[str]:
    return {trail[depth] for trail in trails.values() if len(trail) > depth}


def _are_ids(names: Collection[str]) -> bool:
    numbered = all(re.search(r"\d", name) for name in names)
    return bool(names) and numbered and not all(map(_NUMBERED_KIND.fullmatch, names))


def _are_people(names: Collection[str]) -> bool:
    return len(names) >= _FEWEST_PATIENTS and all(map(_PERSON.fullmatch, names))


def _unwrap(trails: Trails, *, need_classes: bool) -> None:
    """Step through a lone folder round everything, unless it is one class and its patients."""
    while len(_level(trails, 0)) == 1 and all(len(trail) != 1 for trail in trails.values()):
        inner = _level(trails, 1)
        # Classes have numbers in their names too, as CIN1 to CIN3 do, but there are few of them.
        patients = len(inner) >= _FEWEST_UNNUMBERED_PATIENTS or all(map(_PERSON.fullmatch, inner))
        if _are_ids(inner) and not _level(trails, 2) and (patients or not need_classes):
            return
        for trail in trails.values():
            del trail[:1]


def _drop_magnifications(trails: Trails) -> None:
    """Take out `40X` and `100X`, across which one patient is spread, unless they are the only classes."""
    for trail in trails.values():
        rest = [name for name in trail if not _MAGNIFICATION.fullmatch(name)]
        if len(rest) > 1 or (rest and not _PERSON.fullmatch(rest[0])):
            trail[:] = rest


def _refuse_crossed_levels(trails: Trails) -> None:
    """Stop at `north/benign` and `south/benign`, which could as well be `benign/left` and `other/left`."""
    homes = Counter(inner for _, inner in {tuple(trail[:2]) for trail in trails.values() if len(trail) > 1})
    worded = not re.search(r"\d", "".join(homes))
    if worded and 1 < len(homes) < _FEWEST_SHARED_PATIENTS and min(homes.values()) > 1:
        raise InputError(
            f"The folders {abridge(sorted(_level(trails, 0)))} hold the same subfolders, "
            f"{abridge(sorted(homes))}, so either could be the classes. Set data.layout=class/group for the "
            "outer ones, or data.layout=group/class for the inner. Add data.infer_groups=false if the other "
            "level is not patients or sources."
        )


def _starts_with_patients(
    trails: Trails, dataset: Dataset, folder_of: dict[str, str], labelled: bool
) -> bool:
    top, second = _level(trails, 0), _level(trails, 1)
    if any(sample.label for sample in dataset.samples):
        pairs = {(tuple(trails[folder_of[sample.id]][:1]), sample.label) for sample in dataset.samples}
        if len(pairs) == len({label for _, label in pairs}):
            return False
        if all(map(_NUMBERED_KIND.fullmatch, top)):
            # Patients are counted from 1, and grades from 0.
            return all(map(str.isdigit, top)) and "0" not in top
        return _are_ids(top) or len(top) >= _FEWEST_UNNUMBERED_PATIENTS
    classes_inside = len(second) > 1 and not _are_ids(second)
    if _are_people(top) and (not labelled or (classes_inside and len(second) < len(top))):
        return True
    homes = {tuple(trail[:2]) for trail in trails.values() if len(trail) > 1}
    return classes_inside and len(homes) > len(second) and all(map(_SOURCE.fullmatch, top))


def _patients(trails: Trails) -> dict[str, str]:
    """Return the folder of each trail that is named like a patient, or else the outermost that varies."""
    # A name on the way to every image, such as `raw`, says nothing of patients.
    everywhere = set.intersection(*map(set, trails.values())) if trails else set()
    idle = {name for name in everywhere if not _PERSON.fullmatch(name)}
    return {
        folder: min((n for n in trail if n not in idle), key=lambda n: not _PERSON.fullmatch(n), default="")
        for folder, trail in trails.items()
    }


def _note_disagreement(dataset: Dataset, folder_labels: dict[str, str]) -> Dataset:
    classes = merge_spellings(sample.label for sample in dataset.samples if sample.label)
    meant = match_names(folder_labels.values(), set(classes.values()))
    files = tuple(
        sample.id
        for sample in dataset.samples
        if sample.label and meant.get(folder_labels[sample.id]) not in (None, classes[sample.label])
    )
    message = f"The label table, which is followed, contradicts the class folder of: {abridge(files)}."
    return dataset.noting(Finding("label_mismatch", message, files)) if files else dataset
