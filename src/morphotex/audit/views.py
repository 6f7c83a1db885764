"""Keep the views of one subject on one side of every split."""

from collections import Counter
from dataclasses import replace

import numpy as np

from morphotex.audit.related import Pictures
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.groups import join_groups
from morphotex.errors import count
from morphotex.extraction.extractor import Extractor
from morphotex.hashing import package_hash, value_hash
from morphotex.pixels import to_grey

_TURN_OFF = "If they show different subjects, set data.infer_groups=false."


def picture_links(extractor: Extractor, dataset: Dataset, records: np.ndarray) -> list[tuple[str, str]]:
    """Return the ids of pairs of samples whose files show one subject. Names and order play no part."""
    digests, rows = np.unique([sample.digest for sample in dataset.samples], return_index=True)

    def read(number: int) -> np.ndarray:
        return to_grey(replace(extractor.ref(dataset, rows[number]), region=None).pixels(dataset.decoding))

    key = value_hash(digests.tolist(), dataset.decoding, package_hash())
    if key not in (kept := dict(extractor.cache.get("related", [key]))):
        pictures = Pictures([records["thumbnail"][row] for row in rows], records["shape"][rows], read)
        kept[key] = pictures.links(records["appearance"][rows])
        extractor.cache.put([("related", key, kept[key])])
    ids = [dataset.samples[row].id for row in rows]
    return [(ids[first], ids[second]) for first, second in kept[key]]


def group_views(dataset: Dataset, links: list[tuple[str, str]]) -> Dataset:
    """Join the groups of linked samples, whatever their labels, and say so if that changes any.

    Nothing is joined where the links show that each class is one specimen, as no fold could hold it out.
    """
    from scipy.cluster.hierarchy import DisjointSet

    group_of, sets = {sample.id: sample.group for sample in dataset.samples}, DisjointSet(dataset.ids)
    links = [link for link in links if group_of.keys() >= set(link)]
    if not (new := sorted(sorted(link) for link in links if group_of[link[0]] != group_of[link[1]])):
        return dataset
    for link in links:
        sets.merge(*link)
    moved = {sets[first] for first, _ in new}
    keys = {name: sets[name] for name in dataset.ids if sets[name] in moved}
    joined = join_groups(dataset, keys)
    found = (
        f"{count(len(keys), 'image')} share their fine detail with another once they are laid over each "
        f"other, as '{new[0][0]}' and '{new[0][1]}' do. They are views of one subject: turned, cropped, "
        "photographed again, or the next slice."
    )
    if _mostly_one_group(joined) and not _mostly_one_group(dataset):
        return dataset.noting(_specimens(dataset, found, tuple(keys)))
    before, after = (len(set(each.groups)) for each in (dataset, joined))
    message = (
        f"{found} They never cross a split, which leaves {count(after, 'group')} of {before}. {_TURN_OFF}"
    )
    return joined.noting(Finding("related", message, tuple(keys)))


def _mostly_one_group(dataset: Dataset) -> bool:
    """Tell whether most classes have most of their samples in one group."""
    sizes, shares = Counter(dataset.labels), Counter(zip(dataset.labels, dataset.groups, strict=True))
    return 2 * sum(2 * size > sizes[label] for (label, _), size in shares.items()) > len(sizes)


def _specimens(dataset: Dataset, found: str, files: tuple[str, ...]) -> Finding:
    message = (
        f"{found} Most classes are mainly one subject, which no fold can hold out, so the score is for new "
        "pictures of these same subjects and says nothing of others."
    )
    # Whoever states the groups has said what is to be held out.
    if dataset.options.group or dataset.options.group_pattern:
        return Finding("related", message, files)
    advice = "Add other subjects. If telling these very ones apart is the aim, set data.infer_groups=false."
    return Finding("few_groups", f"{message} {advice}", files)
