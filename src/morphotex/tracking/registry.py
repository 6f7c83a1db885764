"""Named models and their versions."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from morphotex.errors import InputError, suggest
from morphotex.tracking.history import CHAMPION, LEDGER_TAG, History, new_ledger
from morphotex.tracking.runs import Run
from morphotex.tracking.tracker import Tracker, every_page, if_present

MODEL = "model"
BUNDLE = f"{MODEL}/data/bundle"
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


class Registry:
    """The model registry of one store."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker

    def register(self, name: str, run_id: str, digest: str, record_digest: str, description: str) -> int:
        """Make the model that a run logged the next version of ``name``, and return its number."""
        source = f"runs:/{run_id}/{MODEL}"
        tags = {"morphotex.bundle": digest, "morphotex.record": record_digest}
        with self.tracker.lock():
            if (model := self._model(name)) is None:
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
        numbers = range(1, self._newest(name) + 1)
        return [version for number in numbers if (version := self._version(name, number))]

    def version(self, name: str, number: int | None = None) -> Version:
        """Return a version; by default the newest."""
        newest = self._newest(name)
        if not newest:
            raise InputError(f"'{name}' has no version. Train one with `morphotex train`.")
        if (found := self._version(name, newest if number is None else number)) is None:
            raise InputError(
                f"'{name}' has no version {number}; its newest is {newest}. See `morphotex models`."
            )
        return found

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
            f"or name a version, such as {name}/{self._newest(name)}."
        )

    def _model(self, name: str) -> Any:
        return (
            None
            if self.tracker.is_empty
            else if_present(lambda: self.tracker.client.get_registered_model(name))
        )

    def _known(self, name: str) -> Any:
        model = self._model(name)
        if model is None or LEDGER_TAG not in model.tags:
            names = self.names()
            advice = suggest(name, names) if names else "Train one with `morphotex train --data FOLDER`."
            raise InputError(f"There is no model '{name}' in this workspace. {advice}")
        return model

    def _newest(self, name: str) -> int:
        return max((int(version.version) for version in self._known(name).latest_versions), default=0)

    def _version(self, name: str, number: int) -> Version | None:
        found = if_present(lambda: self.tracker.client.get_model_version(name, str(number)))
        if found is None:
            return None
        digest, record_digest = (found.tags.get(f"morphotex.{what}", "") for what in ("bundle", "record"))
        return Version(name, number, digest, record_digest, Run(self.tracker, found.run_id, number))

    def _create(self, name: str) -> None:
        ledger = new_ledger(self.tracker, name)
        try:
            self.tracker.client.create_registered_model(name, {LEDGER_TAG: ledger})
        except MlflowException:
            self.tracker.client.delete_run(ledger)
            if self._model(name) is None:
                raise
