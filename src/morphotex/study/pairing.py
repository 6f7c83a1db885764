"""Which samples two models' data share, and how the data changed from one to the other."""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset
from morphotex.errors import count

#: Up to this share of the samples counts as few.
FEW = 0.1
#: In a table of shared samples, the suffix of the champion's columns.
CHAMPIONS = "_champion"
#: In a table of samples, the prefix of the readers' columns.
READER = "reader."


def sample_table(dataset: Dataset, fold_of: np.ndarray) -> pd.DataFrame:
    """Return a row for each sample. ``content`` and ``target`` are hashes, which outlast a change of name.

    Where they were named there is also ``site``, and ``reader.NAME`` for each reader; "" stands for none.
    """
    samples, in_masks = dataset.samples, dataset.target.in_masks
    sites = {"site": dataset.sites} if any(dataset.sites) else {}
    calls = {READER + reader: [s.calls[reader] for s in samples] for reader in dataset.readers}
    return pd.DataFrame(
        {
            "sample": dataset.ids,
            "label": dataset.labels,
            "group": dataset.groups,
            "fold": fold_of,
            "content": content_hashes(dataset),
            "target": [_hash(s.label, s.boxes, in_masks and s.mask_digest) for s in samples],
        }
        | sites
        | calls
    )


def content_hashes(dataset: Dataset) -> list[str]:
    return [_hash(sample.digest, sample.region) for sample in dataset.samples]


def _hash(*values: object) -> str:
    return hashlib.blake2b(json.dumps(values, default=float).encode(), digest_size=8).hexdigest()


def shared_samples(challenger: pd.DataFrame, champion: pd.DataFrame) -> pd.DataFrame:
    """Match the rows of two `sample_table` one to one. Among equal contents, the likest match first."""
    matches = []
    for keys in (["content", "target", "sample"], ["content", "target"], ["content"]):
        left, right = (each.assign(nth=each.groupby(keys).cumcount()) for each in (challenger, champion))
        on = [*keys, "nth"]
        found = left.merge(right.add_suffix(CHAMPIONS), left_on=on, right_on=[key + CHAMPIONS for key in on])
        challenger = challenger[~challenger["sample"].isin(found["sample"])]
        champion = champion[~champion["sample"].isin(found["sample" + CHAMPIONS])]
        matches.append(found)
    return pd.concat(matches, ignore_index=True)


def straddling(groups: pd.Series, parts: pd.Series) -> pd.Series:
    """Mark the samples whose group lies in several parts."""
    return parts.groupby(groups).transform("nunique") > 1


@dataclass(frozen=True)
class Changes:
    """How a challenger differs from the champion.

    Attributes
    ----------
    kept, lost, new, relabelled : int
        Samples in both models' data, in the champion's alone, in the challenger's alone, and kept ones whose
        label, mask or boxes changed.
    inputs : str
        What it takes that the champion does not, and the reverse; empty if they take the same.
    same_decisions : bool
        Whether its recipe is the champion's, apart from the seed and from what changes no decision.
    same_recipe : bool
        Whether its recipe is the champion's, apart from the seed.
    """

    kept: int = 0
    lost: int = 0
    new: int = 0
    relabelled: int = 0
    regrouped: bool = False
    inputs: str = ""
    same_decisions: bool = False
    same_recipe: bool = False
    same_seed: bool = True

    @classmethod
    def of(cls, shared: pd.DataFrame, challenger_samples: int, champion_samples: int) -> Self:
        """Count what `shared_samples` found."""
        groups, kept = (shared["group"], shared["group" + CHAMPIONS]), len(shared)
        relabelled = int((shared["target"] != shared["target" + CHAMPIONS]).sum())
        regrouped = bool(straddling(*groups).any() or straddling(*groups[::-1]).any())
        return cls(kept, champion_samples - kept, challenger_samples - kept, relabelled, regrouped)

    @property
    def many_lost(self) -> bool:
        return self.lost > FEW * (self.kept + self.lost)

    @property
    def many_relabelled(self) -> bool:
        return self.relabelled > FEW * self.kept

    @property
    def same_data(self) -> bool:
        return not (self.lost or self.new or self.relabelled or self.regrouped or self.inputs)

    @property
    def only_seed(self) -> bool:
        return self.same_decisions and self.same_data and not self.same_seed

    @property
    def is_retraining(self) -> bool:
        """Say whether it is the champion brought up to date, and so need not be shown better."""
        is_close = self.same_decisions and not (self.many_lost or self.many_relabelled or self.inputs)
        return is_close and not self.only_seed and not (self.same_data and self.same_recipe)

    def __str__(self) -> str:
        """Name the changes that make it no retraining, whatever its recipe."""
        sentences = [self.inputs]
        if self.many_lost and (self.kept or not self.inputs):
            sentences.append(
                f"It lacks {self.lost} of the champion's {count(self.kept + self.lost, 'sample')}."
            )
        if self.many_relabelled:
            sentences.append(f"The labels of {self.relabelled} of the {self.kept} shared samples changed.")
        return " ".join(filter(None, sentences))


@dataclass(frozen=True)
class Pairing:
    """Two models' outcomes, row for row, on samples that neither answer was trained on.

    ``of_challenger`` and ``of_champion`` mark the rows that are in that model's data.
    """

    challenger: pd.DataFrame
    champion: pd.DataFrame
    of_challenger: np.ndarray
    of_champion: np.ndarray

    @classmethod
    def of(cls, shared: "Answers", new: "Answers | None" = None, lost: "Answers | None" = None) -> Self:
        """Join the challenger's and the champion's outcomes of each part. Groups are the challenger's."""
        parts = [(n, part) for n, part in enumerate((shared, new, lost)) if part and len(part[0])]
        challenger, champion = (
            pd.concat([part[side] for _, part in parts] or [shared[side]], ignore_index=True)
            for side in (0, 1)
        )
        part_of = np.repeat([n for n, _ in parts], [len(part[0]) for _, part in parts]).astype(int)
        # A name that both data sets use need not mean one sample or group.
        groups = challenger["group"].where(part_of < 2, "lost/" + challenger["group"])
        names = {"sample": np.arange(len(part_of)), "group": groups}
        return cls(challenger.assign(**names), champion.assign(**names), part_of < 2, part_of != 1)


#: The challenger's outcomes and the champion's, of the same samples in the same order.
Answers = tuple[pd.DataFrame, pd.DataFrame]
