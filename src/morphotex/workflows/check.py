"""Read and audit a data set, keeping nothing."""

from dataclasses import dataclass
from typing import Any

from morphotex.audit.steps import examine, survey
from morphotex.config.settings import Settings
from morphotex.data.cases import as_cases
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.errors import InputError
from morphotex.extraction.cache import Cache
from morphotex.progress import Progress
from morphotex.study.record import DataSummary
from morphotex.study.task import build_task
from morphotex.workflows._pinning import pinned
from morphotex.workflows._prepare import require_enough_left, running, split, suited
from morphotex.workflows.reading import Data, read, settings_for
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
        return {
            "data": vars(DataSummary.of(self.dataset)),
            "findings": [each.to_dict() for each in self.findings],
        }


def check(
    data: Data = None,
    *overrides: str,
    workspace: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Checked:
    """Find unreadable files, related samples, conflicting labels and shortcuts.

    Shortcuts are judged on what the recipe of ``overrides`` would see. ``options`` are the data options of
    the command line. What would stop training is a finding of the kind ``cannot_train``.
    """
    place = Workspace(workspace)
    settings = settings_for(place, data, overrides, options=options)[0]
    with place.scratch() as scratch:
        place.cache, place.samples = Cache(scratch), scratch / "samples"
        try:
            listed, obstacle = read(place, settings, data, options), None
        except InputError as error:  # Images that lack their classes can still be checked.
            listed, obstacle = read(place, settings, data, options, labelled=False), str(error)
        settings = suited(settings, listed, place.catalog)
        listed = build_task(settings.recipe, place.catalog).arrange(listed.images)
        with running(place, settings, progress) as extractor:
            dataset = as_cases(survey(extractor, listed))
            obstacle = obstacle or _obstacle(place, settings, listed, dataset)
            if len(dataset):
                recipe = pinned(place, extractor, dataset, settings.recipe)
                dataset = dataset.noting(*examine(extractor, dataset, recipe))
    return Checked(dataset.noting(Finding("cannot_train", obstacle) if obstacle else None))


def _obstacle(workspace: Workspace, settings: Settings, listed: Dataset, kept: Dataset) -> str | None:
    try:
        require_enough_left(listed, kept.images)
        split(kept, settings, workspace.catalog)
    except InputError as error:
        return str(error)
    return None
