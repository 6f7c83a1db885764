"""Named models and their versions."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from morphotex.errors import InputError, suggest
from morphotex.tracking.failures import RefusalError
from morphotex.tracking.history import CHAMPION, LEDGER_TAG, History, new_ledger
from morphotex.tracking.runs import Run, registered_runs
from morphotex.tracking.tracker import Tracker, every_page, if_present, is_deleted, purged, restore_command

MODEL = "model"
BUNDLE = f"{MODEL}/data/bundle"
WITHOUT_CHAMPION = (
    "Restore the store from a backup, or put another version in service with `morphotex rollback` or "
    "`morphotex promote --force`."
)
_DIGEST_TAGS = ("morphotex.bundle", "morphotex.record")
_REFERENCE = re.compile(r"(?P<name>[^/@]+)(?:/(?P<number>\d{1,9})|@(?P<alias>.+))?")


@dataclass(frozen=True)
class Version:
    """One version of a named model. The digests are of its bundle and its run's record, as registered."""

    name: str
    number: int
    digest: str
    record_digest: str
    run: Run

    def __str__(self) -> str:
        return f"{self.name}/{self.number}"

    @property
    def bundle(self) -> Path:
        return self.run.file(BUNDLE)

    def deletion(self) -> str | None:
        """Say so if its run was deleted in MLflow, and what can be done."""
        if (run := self.run.tracker.run(self.run.run_id)) is None:
            return purged(self.run.run_id)
        if is_deleted(run):
            return (
                f"The run of {self} was deleted in MLflow. Bring it back with "
                f"`{restore_command(self.name)}`, before `mlflow gc` removes it for good."
            )
        return None


class Registry:
    """The model registry of one store."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker

    def register(self, name: str, run_id: str, digest: str, record_digest: str, description: str) -> int:
        """Make the model that a run logged the next version of ``name``, and return its number."""
        source = f"runs:/{run_id}/{MODEL}"
        tags = dict(zip(_DIGEST_TAGS, (digest, record_digest), strict=True))
        with self.tracker.lock():
            if (model := self.entry(name)) is None:
                self._create(name)
            elif LEDGER_TAG not in model.tags:
                raise InputError(
                    f"MLflow already has a model '{name}' that is not from Morphotex. Choose another --name."
                )
            return int(
                self.tracker.client.create_model_version(
                    name, source, run_id, tags, description=description
                ).version
            )

    def names(self) -> list[str]:
        found = () if self.tracker.is_empty else every_page(self.tracker.client.search_registered_models)
        return sorted(model.name for model in found if LEDGER_TAG in model.tags)

    def history(self, name: str) -> History:
        return History(self.tracker, name, self._known(name).tags[LEDGER_TAG])

    def aliases(self, name: str) -> dict[str, int]:
        return {alias: int(number) for alias, number in self._known(name).aliases.items()}

    def versions(self, name: str) -> list[Version]:
        """Return every version, oldest first. They are fetched by number, so no name enters a query."""
        return [version for number in self._numbers(name) if (version := self.find(name, number))]

    def find(self, name: str, number: int) -> Version | None:
        """Return a version, unless it was deleted, or was added in MLflow and so has no run or hashes."""
        found = self._version_entry(name, number)
        digests = [found.tags.get(tag) for tag in _DIGEST_TAGS] if found else []
        if not (found and found.run_id and all(digests)):
            return None
        return Version(name, number, digests[0], digests[1], Run(self.tracker, found.run_id, number))

    def version(self, name: str, number: int | None = None) -> Version:
        """Return a version; by default the newest."""
        numbers = self._numbers(name)
        for each in reversed(numbers) if number is None else [number]:
            if found := self.find(name, each):
                return found
        if number is None:
            raise InputError(f"'{name}' has no version. Train one with `morphotex train`.")
        raise InputError(self.why_not(name, number))

    def why_not(self, name: str, number: int) -> str:
        """Say why `find` gives no such version, and what to do."""
        is_champion = number == self.history(name).champion
        restore = f"`{restore_command(name if is_champion else f'{name}/{number}')}`"
        version = f"{name}/{number}{', the champion,' if is_champion else ''}"
        if self._version_entry(name, number):
            advice = f"Bring back the last one with {restore}." if is_champion else "See `morphotex models`."
            return (
                f"{version} was added or changed in MLflow, and lacks the run or the hashes of ours. {advice}"
            )
        if number in registered_runs(self.tracker, name):
            return f"{version} was deleted in MLflow. Bring it back with {restore}."
        if is_champion:
            return f"{version} was deleted in MLflow, and its run removed for good. {WITHOUT_CHAMPION}"
        newest = len(self._numbers(name))
        return f"'{name}' has no version {number}; its newest is {newest}. See `morphotex models`."

    def resolve(self, reference: str) -> Version:
        """Return the version that ``NAME`` (its champion), ``NAME/3`` or ``NAME@alias`` stands for."""
        if (parts := _REFERENCE.fullmatch(reference)) is None:
            raise InputError(
                f"'{reference}' is neither an exported folder nor NAME, NAME/VERSION or NAME@alias."
            )
        name, alias = parts["name"], parts["alias"] or CHAMPION
        if parts["number"] or alias == "latest":
            return self.version(name, int(parts["number"]) if parts["number"] else None)
        number = self.history(name).champion if alias == CHAMPION else self.aliases(name).get(alias)
        if number is not None:
            return self.version(name, number)
        if alias != CHAMPION:
            raise InputError(
                f"'{name}' has no alias '{alias}'. {suggest(alias, [*self.aliases(name), 'latest'])}"
            )
        raise InputError(
            f"'{name}' has no champion yet. Get one with `morphotex promote {name}`, "
            f"or name a version, such as {name}/{self.version(name).number}."
        )

    def entry(self, name: str) -> Any:
        """Return MLflow's entry of a registered model, if there is one."""
        return (
            None
            if self.tracker.is_empty
            else if_present(lambda: self.tracker.client.get_registered_model(name))
        )

    def _known(self, name: str) -> Any:
        model = self.entry(name)
        if model and LEDGER_TAG in model.tags:
            return model
        if registered_runs(self.tracker, name):
            raise InputError(
                f"The model '{name}' was deleted or changed in MLflow, but its runs remain. "
                f"Bring it back with `{restore_command(name)}`."
            )
        names = self.names()
        advice = suggest(name, names) if names else "Train one with `morphotex train --data FOLDER`."
        raise InputError(f"There is no model '{name}' in this workspace. {advice}")

    def _numbers(self, name: str) -> range:
        return range(1, max((int(each.version) for each in self._known(name).latest_versions), default=0) + 1)

    def _version_entry(self, name: str, number: int) -> Any:
        return if_present(lambda: self.tracker.client.get_model_version(name, str(number)))

    def _create(self, name: str) -> None:
        ledger = new_ledger(self.tracker, name)
        try:
            self.tracker.client.create_registered_model(name, {LEDGER_TAG: ledger})
        except RefusalError:
            self.tracker.client.update_run(ledger, name="unused")
            self.tracker.client.delete_run(ledger)
            if self.entry(name) is None:
                raise
