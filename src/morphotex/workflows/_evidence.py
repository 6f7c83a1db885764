"""Gather what the gate needs to judge a challenger, training or testing again where it must."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from morphotex.audit.steps import review
from morphotex.config.settings import LOCAL
from morphotex.data.dataset import Dataset
from morphotex.errors import ConfigError, InputError, MorphotexError, abridge
from morphotex.progress import Progress
from morphotex.study.gate import Check, Gate
from morphotex.study.pairing import Changes, Pairing, content_hashes
from morphotex.study.task import Task, build_task
from morphotex.tracking.registry import Version
from morphotex.tracking.runs import OUTCOMES, Run, list_runs
from morphotex.workflows import evaluate
from morphotex.workflows._contender import Contender
from morphotex.workflows._pairing import Contest, UnpairedError
from morphotex.workflows._prepare import running
from morphotex.workflows.loading import load_version
from morphotex.workflows.reading import settings_for
from morphotex.workflows.workspace import Location, Workspace

#: The lowest hashes are a random choice of the test samples, few enough for an entry of the history.
_HASHES_KEPT = 20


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
        if self.test is None:
            checks += gate.floors_met(record.metrics)
            if champion is None or not all(check.passed for check in checks):
                return checks  # Comparing may mean training again, and could not change the outcome.
        rival = None if champion is None else self.workspace.registry.version(self.challenger.name, champion)
        if rival and (unlike := self._unlike(rival)):
            return [*checks, unlike]
        try:
            if self.test is not None:
                return checks + self._on_test_data(gate, rival)
            assert rival is not None
            with self._contest(rival) as contest:
                return [
                    *checks,
                    gate.beats(self._task, contest.pairing(), contest.changes, self._tries(rival)),
                ]
        except MorphotexError as error:
            if self.test or not (forced or isinstance(error, UnpairedError)):
                raise
            return [*checks, Check("better", False, f"It could not be compared with the champion. {error}")]

    @property
    def _task(self) -> Task:
        return build_task(self.challenger.run.record.settings.recipe, self.workspace.catalog)

    @contextmanager
    def _contest(self, rival: Version) -> Iterator[Contest]:
        settings = self.challenger.run.record.settings.replace(compute=LOCAL)
        with running(self.workspace, settings, self.progress) as extractor, ExitStack() as opened:
            places = list(dict.fromkeys([None, self.moved_to]))
            yield Contest(
                Contender(self.workspace, extractor, self.challenger, [self.moved_to], opened),
                Contender(self.workspace, extractor, rival, places, opened),
            )

    def _tries(self, rival: Version) -> int:
        """Count the challenger and the versions between it and the champion, put forward or not.

        The best of ten that were trained has had ten chances, though only it is promoted.
        """
        own, results = self.challenger, set()
        for version in self.workspace.registry.versions(own.name):
            is_later = rival.number < version.number < own.number
            if is_later or (
                own.number < min(rival.number, version.number) and version.number != rival.number
            ):
                with suppress(MorphotexError):  # A damaged run was no chance.
                    if _mostly_same_data(own.run, version.run):
                        results.add(version.run.record.checksums[OUTCOMES])
        return len(results | {own.run.record.checksums[OUTCOMES]})

    def _tries_on(self, test: Dataset, rival: Version) -> int:
        """Count the versions that were compared with the champion, or scored, on any of these samples."""
        contents, tried = set(content_hashes(test)), {self.challenger.number}
        for decision in self.workspace.registry.history(rival.name).decisions:
            tested = (content for check in decision.checks for content in check.get("test", ()))
            if decision.previous == rival.number and contents.intersection(tested):
                tried.add(decision.version)
        for run in list_runs(self.workspace.tracker):
            number = run["model"]["version"] or 0
            if (run["kind"], run["model"]["name"]) == ("evaluate", rival.name) and number > rival.number:
                with suppress(MorphotexError):  # A damaged run was no chance.
                    scored = Run(self.workspace.tracker, run["run_id"]).folds().get("content", ())
                    if run["data"]["version"] == test.version or contents.intersection(scored):
                        tried.add(number)
        return len(tried)

    def _on_test_data(self, gate: Gate, rival: Version | None) -> list[Check]:
        saved = [load_version(self.workspace, version) for version in (self.challenger, rival) if version]
        models = [each.model for each in saved]
        settings = evaluate.settings_for_test(self.workspace, models[0], self.test, self.overrides)
        with running(self.workspace, settings, self.progress) as extractor:
            data = evaluate.held_out_data(self.workspace, extractor, saved, settings, self.test, self.options)
            for each in saved:
                if unchecked := each.unchecked(data):
                    raise InputError(unchecked)
                if seen := each.seen(extractor, data):
                    raise InputError(
                        f"{each} was trained on {len(seen)} of the test samples or their groups: "
                        f"{abridge(data.samples[row].id for row in seen)}. Remove them from the test data, "
                        "or, if other patients merely have the same numbers, give those names of their own."
                    )
            held = data.object_classes if data.target.by_object else data.target.classes()
            if (wanted := list(models[-1].predictor.classes_)) != held:
                whose = "champion's" if rival else "model's"
                raise InputError(
                    f"The test data must hold the {whose} classes, and no others: {abridge(wanted, 20)}."
                )
            own, *others = evaluate.score_models(models, extractor, data)
            findings = review(extractor, own).findings
        checks = [gate.reliable(findings, " on the test data"), *gate.floors_met(own.metrics)]
        if rival is None:
            return [*checks, gate.above_chance(own.score, "Its score on the test data")]
        changes = Changes()  # Without the training files it cannot be known as a retraining.
        with suppress(InputError), self._contest(rival) as contest:
            changes = contest.changes
        pairing = Pairing.of((own.outcomes, others[0].outcomes))
        check = gate.beats(self._task, pairing, changes, self._tries_on(data, rival))
        return [*checks, replace(check, test=tuple(sorted(set(content_hashes(data)))[:_HASHES_KEPT]))]

    def _unlike(self, rival: Version) -> Check | None:
        own, other = self.challenger.run.record, rival.run.record
        if len({(each.main_metric, each.reads_table, each.by_case) for each in (own, other)}) > 1:
            return Check(
                "better", False, "It does another job than the champion, so they cannot be compared."
            )
        if lost := set(other.classes) - set(own.classes):
            return Check("better", False, f"It does not know the champion's class {abridge(sorted(lost))}.")
        return None


def _mostly_same_data(first: Run, second: Run) -> bool:
    if first.record.data.version == second.record.data.version:
        return True
    own, other = first.folds(), second.folds()
    return "content" in own and "content" in other and own["content"].isin(other["content"]).mean() > 0.5
