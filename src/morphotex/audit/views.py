"""Keep the views of one subject on one side of every split."""

from collections import Counter
from dataclasses import replace

import numpy as np

from morphotex.audit.related import Pictures, are_many
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import join_groups
from morphotex.data.sample import Sample
from morphotex.errors import abridge, count
from morphotex.extraction.extractor import Extractor
from morphotex.hashing import package_hash, value_hash
from morphotex.pixels import to_grey

#: So many classes of one specimen each are no accident: telling the specimens apart is the task.
_SPECIMENS = 4


def picture_links(extractor: Extractor, dataset: Dataset, records: np.ndarray) -> list[tuple[str, str]]:
    """Return the ids of pairs of samples whose files show one subject. Names and order play no part."""
    digests, rows = np.unique([sample.digest for sample in dataset.samples], return_index=True)

    def read(number: int) -> np.ndarray:
        return to_grey(
            replace(extractor.ref(dataset, rows[number]), region=None).pixels(
                dataset.decoding, for_reading=False
            )
        )

    key = value_hash(digests.tolist(), dataset.decoding, package_hash())
    if key not in (kept := dict(extractor.cache.get("related", [key]))):
        pictures = Pictures([records["thumbnail"][row] for row in rows], records["shape"][rows], read)
        kept[key] = pictures.links(records["appearance"][rows])
        extractor.cache.put([("related", key, kept[key])])
    ids, groups = [dataset.samples[row].id for row in rows], dataset.groups[rows]
    # Links within the known groups say nothing of leaks between them.
    many = are_many(sum(groups[first] != groups[second] for first, second in kept[key]), len(rows))
    return [(ids[first], ids[second]) for (first, second), strong in kept[key].items() if strong or many]


def group_views(dataset: Dataset, subjects: dict[str, int]) -> Dataset:
    """Join the groups of samples with one subject, whatever their labels, and say so if that changes any.

    Nothing is joined where the links show that each class is one specimen, as no fold could hold it out.
    """
    members: dict[int, list[Sample]] = {}
    for sample in dataset.samples:
        if sample.id in subjects:
            members.setdefault(subjects[sample.id], []).append(sample)
    split = [views for views in members.values() if len({view.group for view in views}) > 1]
    if not split:
        return dataset
    keys = {view.id: views[0].id for views in split for view in views}
    joined, example = join_groups(dataset, keys), abridge(f"'{view.id}'" for view in split[0][:3])
    found = (
        f"{len(keys)} images are views of {count(len(split), 'subject')}, such as {example}: turned, "
        "cropped, photographed again or the next slice. Laid over each other, they share their fine detail."
    )
    specimens, classes = _classes_in_one_group(joined), len(set(dataset.strata))
    by_design = specimens >= max(_SPECIMENS, classes / 3)
    if not (by_design or 2 * specimens > classes) or specimens == _classes_in_one_group(dataset):
        before, after = (len(set(each.groups)) for each in (dataset, joined))
        message = (
            f"{found} They never cross a split, which leaves {count(after, 'group')} of {before}. "
            "If they are independent, set data.infer_groups=false."
        )
        return joined.noting(Finding("related", message, tuple(keys)))
    message = (
        f"{found} {specimens} of the {classes} classes are mainly one subject, which no fold can hold out, "
        "so the score is for new pictures of these same subjects and says nothing of others."
    )
    if by_design:
        return dataset.noting(Finding("related", message, tuple(keys)))
    advice = "Add other subjects. If telling these very ones apart is the aim, set data.infer_groups=false."
    return dataset.noting(Finding("few_groups", f"{message} {advice}", tuple(keys)))


def _classes_in_one_group(dataset: Dataset) -> int:
    """Count the classes that have most of their samples in one group."""
    sizes, shares = Counter(dataset.strata), Counter(zip(dataset.strata, dataset.groups, strict=True))
    return sum(2 * size > sizes[label] for (label, _), size in shares.items())
