"""Get a challenger's and a champion's answers to the same samples, none of which it was trained on."""

import shlex
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from morphotex.config.recipe import Recipe
from morphotex.config.settings import FOLDS_ONLY, LOCAL
from morphotex.errors import InputError, MorphotexError, abridge
from morphotex.folds import holds_out_sites
from morphotex.study.pairing import CHAMPIONS, FEW, Answers, Changes, Pairing, shared_samples, straddling
from morphotex.study.task import build_task
from morphotex.workflows._contender import Contender
from morphotex.workflows._pinning import pinned
from morphotex.workflows.train import Prepared, cross_validate

_CHAMPIONS_SAMPLE = "sample" + CHAMPIONS


@dataclass(frozen=True)
class Contest:
    """One challenger against one champion."""

    own: Contender
    champion: Contender

    @cached_property
    def shared(self) -> pd.DataFrame:
        """The samples that are in both models' data."""
        own, champion = self.own, self.champion
        if own.record.shares_data_with(champion.record):
            return shared_samples(
                *(e.samples.assign(content=e.samples["sample"], target="") for e in (own, champion))
            )
        # A table's rows are recognised by their values, in the columns of whichever model can read both.
        with self._if_readable(own, champion):
            viewed = own.samples_for(champion)
            return shared_samples(viewed, self._champions_samples(viewed))
        with suppress(InputError):
            return shared_samples(own.samples_for(own), champion.samples_for(own))
        return shared_samples(*(each.samples[:0].assign(content="", target="") for each in (own, champion)))

    @staticmethod
    def _if_readable(one: Contender, other: Contender) -> AbstractContextManager[None]:
        """Pass over the failure that is to be expected when one's data lacks an input of the other."""
        return nullcontext() if set(other.inputs) <= set(one.inputs) else suppress(InputError)

    def _champions_samples(self, viewed: pd.DataFrame) -> pd.DataFrame:
        champion = self.champion
        if "content" in champion.samples or champion.has_files:
            return champion.samples_for(champion)
        # Format 1 kept no hash by sample: a name will do if the model knows the sample that has it now.
        seen = viewed.iloc[list(champion.saved.seen(champion.extractor, self.own.viewed_by(champion)))]
        named = champion.samples.merge(seen, "left", "sample", suffixes=("", "_now"))
        target = named["target"].where(named["label"] == named["label_now"], "")
        return named.assign(content=named["content"].fillna(""), target=target)

    @cached_property
    def changes(self) -> Changes:
        own, champion = self.own, self.champion
        first, second = (each.record.settings.recipe for each in (own, champion))
        neutral = dict.fromkeys(build_task(first, own.workspace.catalog).neutral)

        def deciding(recipe: Recipe) -> Recipe:
            return recipe.replace(seed=0, task=recipe.task.given(**neutral))

        return replace(
            Changes.of(self.shared, len(own.samples), len(champion.samples)),
            inputs=self._other_inputs(),
            same_decisions=deciding(first) == deciding(second),
            same_recipe=first.replace(seed=0) == second.replace(seed=0),
            same_seed=first.seed == second.seed,
        )

    def _other_inputs(self) -> str:
        own, champions = self.own.inputs, self.champion.inputs
        differences = " and ".join(
            f"{verb} {abridge(names, 10)}"
            for verb, one, other in (("takes", own, champions), ("lacks", champions, own))
            if (names := sorted(set(one) - set(other)))
        )
        return differences and f"It has other inputs than the champion: it {differences}."

    def pairing(self) -> Pairing:
        """Take an answer out of fold if the sample is in that model's data, else from the saved model."""
        own, champion, shared = self.own, self.champion, self.shared
        answers, new, lost = self._out_of_fold(), None, None
        # When many labels are in dispute, only those on which both data sets agree can decide.
        if not self.changes.many_relabelled and not self.changes.only_seed:
            with self._if_readable(own, champion):
                new = own.answered_by(champion, shared["sample"])
            if self.changes.lost and champion.has_files:
                with self._if_readable(champion, own):
                    lost = champion.answered_by(own, shared[_CHAMPIONS_SAMPLE])
            if lost is None and self.changes.lost > 2 * len(own.samples):
                raise UnpairedError(
                    "It cannot be tested on most of the champion's samples, which are gone or which it "
                    f"cannot read. {self.changes}"
                )
        return Pairing.of(answers, new, lost and (lost[1], lost[0]))

    def _out_of_fold(self) -> Answers:
        """Return the outcomes of the shared samples whose folds kept both models' groups whole."""
        own, champion, shared = self.own, self.champion, self.shared
        split_by_own = straddling(shared["group" + CHAMPIONS], shared["fold"])
        if split_by_own.sum() > FEW * len(shared):
            raise UnpairedError(
                f"Its folds part {split_by_own.sum()} samples from their groups in the champion's data, "
                "which inflates its score. Train it with the champion's groups."
            )
        if _parts_sites(champion, shared[_CHAMPIONS_SAMPLE], shared["fold"]):
            raise UnpairedError(
                "The champion was scored on sites that it had not seen, and this model was not, which is "
                f"easier. Train it with: {shlex.join(['--site', str(champion.record.data_options.site)])} "
                "evaluation=sites"
            )
        usable = (shared["target"] == shared["target" + CHAMPIONS]) & ~split_by_own & (shared["fold"] >= 0)
        split_by_champion = straddling(shared["group"], shared["fold" + CHAMPIONS])
        is_easier = _parts_sites(own, shared["sample"], shared["fold" + CHAMPIONS])
        if (is_easier or split_by_champion.sum() > FEW * len(shared)) and usable.any():
            theirs = self._champion_on_own_folds()
            theirs = theirs[theirs["sample"].isin(shared["sample"][usable])]
            return own.held_out(theirs["sample"]), theirs
        shared = shared[usable & ~split_by_champion & (shared["fold" + CHAMPIONS] >= 0)]
        return own.held_out(shared["sample"]), champion.held_out(shared[_CHAMPIONS_SAMPLE])

    def _champion_on_own_folds(self) -> pd.DataFrame:
        """Cross-validate the champion's recipe again, as its folds part the challenger's groups or sites."""
        own, recipe = self.own, self.champion.record.settings.recipe
        dataset = own.viewed_by(self.champion)
        dataset = dataset.subset(np.flatnonzero(np.isin(dataset.ids, self.shared["sample"])))
        fold_of = own.samples.set_index("sample")["fold"][dataset.ids].to_numpy()
        recipe = recipe.replace(seed=own.record.settings.recipe.seed)
        pinned(own.workspace, own.extractor, dataset, recipe)
        settings = own.record.settings.replace(recipe=recipe, compute=LOCAL, evaluation=FOLDS_ONLY)
        return cross_validate(own.extractor, Prepared(dataset, settings, fold_of)).outcomes


def _parts_sites(one: Contender, shared: pd.Series, others_folds: pd.Series) -> bool:
    """Say whether ``one`` held out whole sites that the other's folds of its ``shared`` samples divide."""
    if "site" not in one.samples or not holds_out_sites(one.samples["site"], one.samples["fold"]):
        return False
    sites = shared.map(one.samples.set_index("sample")["site"])
    return bool(straddling(sites, others_folds).sum() > FEW * len(shared))


class UnpairedError(MorphotexError):
    """The two models cannot be compared fairly on their own data. The gate refuses, with this cause."""
