"""One side of a comparison: a model version with its training data."""

from contextlib import ExitStack
from functools import cached_property

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset
from morphotex.errors import InputError
from morphotex.extraction.extractor import Extractor
from morphotex.study.pairing import Answers, sample_table
from morphotex.study.result import named_outcomes
from morphotex.tracking.registry import Version
from morphotex.workflows._restoring import original_folds
from morphotex.workflows.evaluate import trainers_for, with_columns_of
from morphotex.workflows.loading import Saved, load_version
from morphotex.workflows.workspace import Location, Workspace


class Contender:
    """Its data's files are sought in ``places`` only when needed."""

    def __init__(
        self,
        workspace: Workspace,
        extractor: Extractor,
        version: Version,
        places: list[Location | None],
        opened: ExitStack,
    ) -> None:
        self.workspace, self.extractor, self.version = workspace, extractor, version
        self.places, self.opened = places, opened
        self.record, self.samples = version.run.record, version.run.folds()
        self._views: dict[Contender, Dataset] = {}

    @cached_property
    def saved(self) -> Saved:
        return load_version(self.workspace, self.version)

    @cached_property
    def _restored(self) -> Dataset | InputError:
        for place in self.places:
            try:
                folds = original_folds(self.workspace, self.extractor, self.version.run, place)
                return self.opened.enter_context(folds)[0]
            except InputError as error:
                failure = error
        return failure

    @property
    def dataset(self) -> Dataset:
        if isinstance(self._restored, InputError):
            raise self._restored
        return self._restored

    @property
    def has_files(self) -> bool:
        return isinstance(self._restored, Dataset)

    @property
    def inputs(self) -> list[str]:
        model = self.saved.model
        columns = (*model.columns, *model.covariates)
        return [f"'{column.name}'" for column in columns] + [f"{need}s" for need in model.needs]

    def viewed_by(self, other: "Contender") -> Dataset:
        """Return its data as the other model reads it."""
        if other not in self._views:
            self._views[other] = with_columns_of(other.saved.model, self.dataset)
        return self._views[other]

    def samples_for(self, other: "Contender") -> pd.DataFrame:
        """Return its samples, with the hashes that they would have had in the other's run."""
        if "content" in self.samples and self.saved.model.columns == other.saved.model.columns:
            return self.samples
        return self._hashed(self.viewed_by(other))

    def _hashed(self, dataset: Dataset) -> pd.DataFrame:
        return sample_table(dataset, self.samples.set_index("sample")["fold"][dataset.ids].to_numpy())

    def held_out(self, names: pd.Series) -> pd.DataFrame:
        return self.version.run.outcomes.set_index("sample", drop=False).loc[names]

    def answered_by(self, other: "Contender", shared: pd.Series) -> Answers | None:
        """Return both models' outcomes of its samples that are not ``shared``, nor related to the other's."""
        own = self.version.run.outcomes
        if not (wanted := set(own["sample"]) - set(shared)):
            return None
        dataset = self.viewed_by(other)
        known = set(other.record.classes)  # It can give no other class.
        if unchecked := other.saved.unchecked(dataset):
            raise InputError(unchecked)
        seen = other.saved.seen(self.extractor, dataset)
        rows = [
            row
            for row, sample in enumerate(dataset.samples)
            if sample.id in wanted and row not in seen and (not known or sample.label in {"", *known})
        ]
        if not rows:
            return None
        (trainer,) = trainers_for([other.saved.model], self.extractor, dataset.subset(rows))
        each = np.arange(len(trainer.dataset))
        theirs = named_outcomes(trainer.dataset, 0 * each, trainer.outcomes(other.saved.model, each))
        return self.held_out(theirs["sample"]), theirs
