"""Gather what the gate needs to judge a challenger, training or testing again where it must."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from morphotex.config.settings import FOLDS_ONLY, LOCAL
from morphotex.errors import ConfigError, InputError, MorphotexError, abridge
from morphotex.progress import Progress
from morphotex.study.gate import Check, Difference, Gate
from morphotex.study.task import build_task
from morphotex.tracking.registry import Version
from morphotex.workflows import evaluate
from morphotex.workflows._pinning import pinned
from morphotex.workflows._prepare import running
from morphotex.workflows._restoring import original_folds
from morphotex.workflows.loading import load_version
from morphotex.workflows.reading import settings_for
from morphotex.workflows.train import Prepared, cross_validate
from morphotex.workflows.workspace import Location, Workspace


@dataclass(frozen=True)
class Evidence:
    """What is known, or can be found out, about one challenger."""

    workspace: Workspace
    challenger: Version
    overrides: Sequence[str]
    test: Location | None
    options: Mapping[str, Any]
    moved_to: Location | None
    progress: Progress | None

    def checks(self, champion: int | None, *, forced: bool) -> list[Check]:
        """Judge it against a champion. When ``forced``, a comparison that cannot be made is no error."""
        if champion == self.challenger.number:
            return [Check("better", False, "It is already the champion.")]
        record = self.challenger.run.record
        settings = settings_for(self.workspace, self.test, self.overrides)[0]
        if idle := set(settings.stated) - {"promotion", "data", "compute"}:
            raise ConfigError(f"`promote` cannot change '{min(idle)}'. Remove that override, or train again.")
        inherited = "promotion" in record.settings.stated and "promotion" not in settings.stated
        gate: Gate = self.workspace.catalog.build(
            "promotion", (record.settings if inherited else settings).promotion
        )
        checks = [gate.reliable(record.findings), gate.above_chance(record.score)]
        rival = None if champion is None else self.workspace.registry.version(self.challenger.name, champion)
        if self.test is None:
            checks += gate.floors_met(record.metrics)
            if rival is None or not all(check.passed for check in checks):
                return checks  # Comparing may mean training again, and could not change the outcome.
        try:
            return checks + (self._on_test_data(gate, rival) if self.test else [self._on_folds(gate, rival)])
        except MorphotexError as error:
            if not forced or self.test:
                raise
            return [*checks, Check("better", False, f"It could not be compared with the champion. {error}")]

    def _on_test_data(self, gate: Gate, rival: Version | None) -> list[Check]:
        saved = [load_version(self.workspace, version) for version in (self.challenger, rival) if version]
        models = [each.model for each in saved]
        if unlike := self._unlike(rival):
            return [unlike]
        settings = evaluate.settings_for_test(self.workspace, models[0], self.test, self.overrides)
        with running(self.workspace, settings, self.progress) as extractor:
            data = evaluate.held_out_data(
                self.workspace, extractor, saved[0], settings, self.test, self.options
            )
            for each in saved:
                if seen := each.seen(extractor, data):
                    raise InputError(
                        f"{each} was trained on {len(seen)} of the test samples or their groups: "
                        f"{abridge(data.samples[row].id for row in seen)}. Remove them from the test data."
                    )
            if (wanted := list(models[-1].predictor.classes_)) != data.target.classes():
                whose = "champion's" if rival else "model's"
                raise InputError(
                    f"The test data must hold the {whose} classes, and no others: {abridge(wanted, 20)}."
                )
            own, *others = evaluate.score_models(models, extractor, data)
        task = build_task(own.recipe, self.workspace.catalog)
        if not others:
            return [*gate.floors_met(own.metrics), gate.above_chance(own.score, "Its score on the test data")]
        return [
            *gate.floors_met(own.metrics),
            gate.better(Difference.between(task, own.outcomes, others[0].outcomes)),
        ]

    def _on_folds(self, gate: Gate, rival: Version | None) -> Check:
        assert rival is not None
        own, other = self.challenger.run.record, rival.run.record
        if unlike := self._unlike(rival):
            return unlike
        recipe = other.settings.recipe.replace(seed=own.settings.recipe.seed)
        if own.shares_folds_with(other):
            outcomes = rival.run.outcomes
        elif recipe == own.settings.recipe and not own.shares_data_with(other):
            return gate.holds_up(own.score, other.score)
        else:
            settings = own.settings.replace(recipe=recipe, compute=LOCAL, evaluation=FOLDS_ONLY)
            with (
                running(self.workspace, settings, self.progress) as extractor,
                original_folds(self.workspace, extractor, self.challenger.run, self.moved_to) as (
                    dataset,
                    fold_of,
                ),
            ):
                pinned(self.workspace, extractor, dataset, recipe)
                outcomes = cross_validate(extractor, Prepared(dataset, settings, fold_of)).outcomes
        task = build_task(own.settings.recipe, self.workspace.catalog)
        return gate.better(Difference.between(task, self.challenger.run.outcomes, outcomes))

    def _unlike(self, rival: Version | None) -> Check | None:
        own, other = self.challenger.run.record, rival.run.record if rival else self.challenger.run.record
        if own.main_metric != other.main_metric or own.reads_table != other.reads_table:
            return Check(
                "better", False, "It does another job than the champion, so they cannot be compared."
            )
        if lost := set(other.classes) - set(own.classes):
            return Check("better", False, f"It does not know the champion's class {abridge(sorted(lost))}.")
        return None
