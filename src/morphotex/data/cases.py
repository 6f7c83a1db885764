"""Cases: all the images of a patient, lesion or slide as one sample."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from morphotex.columns import Columns
from morphotex.data.covariates import agreed_values
from morphotex.data.dataset import Dataset
from morphotex.data.groups import join_groups, pattern_keys
from morphotex.data.omissions import leave_out, refuse_heavy_loss
from morphotex.data.sample import Sample
from morphotex.data.tables.readers import agreed_call
from morphotex.data.tables.sites import agreed_site
from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import merge_spellings


def cases_by_pattern(dataset: Dataset, pattern: str) -> Dataset:
    """Give each image the case that ``--case-pattern`` finds in its path."""
    found = pattern_keys(dataset, pattern, "case")
    spelling = merge_spellings(found.values())
    return dataset.with_samples(replace(s, case=spelling[found[s.id]]) for s in dataset.samples)


def cases_by_column(dataset: Dataset, keys: Mapping[str, Collection[str]], where: str) -> Dataset:
    """Give each image its case; ``keys`` holds what the rows of each listed image say."""
    unknown = [image for image in dataset.ids if len(keys.get(image, ())) != 1]
    refuse_heavy_loss(dataset, unknown, f"have no case, or two, {where}", "Fill in every row.")
    dataset = leave_out(dataset, unknown, "missing_group", f"with no case, or two, {where}")
    return dataset.with_samples(replace(s, case=min(keys[s.id])) for s in dataset.samples)


def with_case_labels(dataset: Dataset) -> Dataset:
    """Pass a label that is typed on only some of a case's rows to its other images."""
    labels = {sample.case: sample.label for sample in dataset.samples if sample.case and sample.label}
    if not labels:
        return dataset
    return dataset.with_samples(
        s if s.label else replace(s, label=labels.get(s.case, "")) for s in dataset.samples
    )


def require_unshared_names(dataset: Dataset) -> None:
    """Stop at cases that are numbered afresh for each patient, which would be merged."""
    cases = _members(dataset)
    groups_of = {case: sorted({member.group for member in members}) for case, members in cases.items()}
    held = Counter(group for groups in groups_of.values() for group in groups)
    for case, groups in groups_of.items():
        # Groups that lie within a case, as its slides do, are no sign of that.
        if len(groups) > 1 and any(held[group] > 1 for group in groups):
            raise InputError(
                f"The case '{case}' lies in several groups: {abridge(groups)}. A case belongs to one "
                f"patient, so give each a name of its own, such as '{groups[0]}-{case}'."
            )


def grouped_by_case(dataset: Dataset) -> Dataset:
    """Keep each case within one group. A patient's several cases share theirs."""
    return join_groups(dataset, {sample.id: sample.case for sample in dataset.samples if sample.case})


def as_cases(dataset: Dataset) -> Dataset:
    """Make one sample of the images of each case. Data with no cases is returned as it is."""
    if not (cases := _members(dataset)):
        return dataset
    labels = {case: sorted({member.label for member in members} - {""}) for case, members in cases.items()}
    if torn := [case for case in cases if len(labels[case]) > 1]:
        images = [member.id for case in torn for member in cases[case]]
        example = f"'{torn[0]}' has {abridge(labels[torn[0]])}"
        advice = (
            f"The case {example}. Give all its images the case's label; or, to answer for each image and "
            "only keep a patient's together, use --group instead."
        )
        refuse_heavy_loss(dataset, images, "are of cases with two labels", advice)
        return as_cases(leave_out(dataset, images, "label_conflict", f"of cases with two labels ({example})"))
    return dataset.with_samples(
        _case(case, "".join(labels[case]), cases[case], dataset.covariate_columns) for case in sorted(cases)
    )


def _members(dataset: Dataset) -> dict[str, list[Sample]]:
    members = defaultdict(list)
    for sample in dataset.samples:
        if sample.case:
            members[sample.case].append(sample)
    return members


def _case(name: str, label: str, members: Sequence[Sample], columns: Columns) -> Sample:
    first = members[0]
    contents = repr(sorted((member.digest, member.region or ()) for member in members))
    return Sample(
        name,
        label,
        first.group,
        hashlib.md5(contents.encode(), usedforsecurity=False).hexdigest(),
        mask_digest=" ".join(filter(None, (member.mask_digest for member in members))),
        boxes=tuple(box for member in members for box in member.boxes),
        # A case that the given split divides must not be trained on and tested.
        part=min((member.part for member in members), key=lambda part: (part != "test", part != "valid")),
        extras={
            heading: value
            for heading, value in first.extras.items()
            if all(member.extras.get(heading) == value for member in members)
        },
        covariates=tuple(
            agreed_values(np.array([member.covariates for member in members]), columns).tolist()
        ),
        members=tuple(members),
        site=agreed_site(member.site for member in members),
        calls={r: agreed_call(r, name, (member.calls[r] for member in members)) for r in first.calls},
    )
