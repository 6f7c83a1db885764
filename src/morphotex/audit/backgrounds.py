"""Pictures that many cases have, such as empty tiles or a control, and that say nothing of their source."""

import numpy as np

from morphotex.audit.resemblance import codes, crossed
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.errors import abridge, count

#: A thumbnail whose grey levels span no more than this shows nothing.
_BLANK = 2
_FEWEST_GROUPS = 5


def backgrounds(dataset: Dataset, records: np.ndarray, pictures: np.ndarray) -> np.ndarray:
    """Mark the blank or widely shared images of groups that have others.

    ``pictures`` numbers the images, alike for copies and views of one picture.
    """
    groups, is_blank = codes(dataset.groups), np.ptp(records["levels"], axis=1) <= _BLANK
    firsts = np.unique(crossed(pictures, groups), return_index=True)[1]
    is_shared = (np.bincount(pictures[firsts])[pictures] >= _FEWEST_GROUPS) & ~is_blank
    # Groups that consist mainly of shared pictures are themselves copies of each other.
    is_shared &= 2 * is_shared.sum() <= np.isin(groups[~is_blank], groups[is_shared]).sum()
    found = is_blank | is_shared
    return found & np.isin(groups, groups[~found])


def background_finding(names: list[str]) -> Finding | None:
    message = (
        f"No groups are joined through {count(len(names), 'image')}, as they are blank or many groups have "
        f"the same: {abridge(names, 3)}."
    )
    return Finding("background", message, tuple(names)) if names else None


def without_backgrounds(dataset: Dataset) -> Dataset:
    """Return audited images less those that `backgrounds` marked."""
    names = {name for finding in dataset.findings if finding.kind == "background" for name in finding.files}
    return dataset.subset(row for row, name in enumerate(dataset.ids) if name not in names)
