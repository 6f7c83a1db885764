"""Read and audit a data set, keeping nothing."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from morphotex.config.settings import Settings
from morphotex.data.dataset import Dataset, Finding
from morphotex.errors import InputError
from morphotex.model.cache import Cache
from morphotex.model.features import FeatureStore
from morphotex.progress import Progress
from morphotex.study.audit import examine, survey
from morphotex.study.audit.duplicates import require_every_class_left
from morphotex.study.exclusion import require_few_lost
from morphotex.study.loop import build_task
from morphotex.study.record import data_summary, finding_summary
from morphotex.workflows import datasets
from morphotex.workflows.datasets import Data
from morphotex.workflows.pinning import pinned
from morphotex.workflows.workspace import Location, Workspace


@dataclass(frozen=True)
class Checked:
    """A data set as training would use it, and what is wrong with it."""

    dataset: Dataset

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.dataset.findings

    def to_dict(self) -> dict[str, Any]:
        """Return the result as ``--json`` prints it."""
        return {"data": data_summary(self.dataset), "findings": list(map(finding_summary, self.findings))}


def check(
    data: Data = None,
    *overrides: str,
    workspace: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Checked:
    """Find unreadable files, copies, conflicting labels, shortcuts and forgotten groups.

    Shortcuts are judged on what the recipe of ``overrides`` would see. ``options`` are the data options of
    the command line. What would stop training is a finding of the kind ``cannot_train``.
    """
    place = Workspace(workspace)
    settings = datasets.settings_for(place, data, overrides)[0]
    with TemporaryDirectory() as scratch:
        place.cache, place.samples = Cache(Path(scratch)), Path(scratch, "samples")
        try:
            listed, obstacles = datasets.read_for_task(place, settings, data, options), []
        except InputError as error:  # Images that lack their classes can still be checked.
            listed, obstacles = datasets.read(place, settings, data, options, labelled=False), [str(error)]
        settings = datasets.suited(settings, listed)
        listed = build_task(settings.recipe, place.catalog).arrange(listed)
        with datasets.feature_store(place, settings, listed, progress) as store:
            store = store.on(survey(store))
            obstacles = obstacles or _obstacles(listed, store, settings)
            findings = examine(*pinned(place, store, settings.recipe)) if len(store.dataset) else []
    return Checked(store.dataset.noting(*findings, *(Finding("cannot_train", why) for why in obstacles)))


def _obstacles(listed: Dataset, store: FeatureStore, settings: Settings) -> list[str]:
    try:
        require_few_lost(listed, store.dataset)
        require_every_class_left(listed, store.dataset)
        datasets.split(store, settings)
    except InputError as error:
        return [str(error)]
    return []
