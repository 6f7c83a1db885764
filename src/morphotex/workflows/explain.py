"""Say why a classifier answered as it did: the nearest training samples, and the regions that mattered."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.data.load import locate
from morphotex.data.options import DataOptions
from morphotex.errors import InputError
from morphotex.model.classification import ClassifierHead
from morphotex.model.imaging import describe
from morphotex.model.inputs import Named
from morphotex.model.model import Model
from morphotex.model.occlusion import evidence_map
from morphotex.model.prediction import Prediction
from morphotex.model.scene import Scene
from morphotex.model.source import Source
from morphotex.parallel import thread_map
from morphotex.report.explanation import draw_explanation
from morphotex.workflows.loading import is_export, load_model, load_version
from morphotex.workflows.picture_names import PictureNames
from morphotex.workflows.workspace import Workspace
from morphotex.writing import whole

NEAREST = 3


class Explainer:
    """A saved classifier, with what its run recorded of the training samples.

    A model holds no sample names, so that it can be shared. An exported one therefore cannot say which
    training samples are nearest.
    """

    def __init__(self, reference: str) -> None:
        workspace = Workspace()
        version = None if is_export(workspace, reference) else workspace.registry.resolve(reference)
        self.model: Model = load_version(workspace, version).model if version else load_model(reference)
        if not isinstance(self.model.head, ClassifierHead):
            raise InputError(
                f"--explain is for classifiers, and '{reference}' was trained with "
                f"task={self.model.recipe.task.name}. Leave it out."
            )
        self.head = self.model.head
        self.examples: list[dict[str, str]] = []
        self.files: dict[str, Source] = {}
        if version and hasattr(self.head.classifier_, "similarities"):
            trained_on = version.run.folds().drop(index=self.head.removed_)
            self.examples = trained_on.iloc[self.head.classifier_.support_][["sample", "label"]].to_dict(
                "records"
            )
            options = version.run.record.data_options
            with suppress(InputError):  # The data has moved, so the nearest images are named but not shown.
                root = locate(DataOptions(**options), workspace.samples)
                self.files = {
                    name: Source(root / name, digest=md5) for name, md5 in version.run.hashes().items()
                }

    def rows(self, table: Path) -> Iterator[Prediction]:
        """Yield the explained answer for each row of a table."""
        from morphotex.data.tables import read_rows

        values = read_rows(table, self.model.columns).values
        for prediction, row in zip(self.model.predict(table), values, strict=True):
            yield prediction if prediction.status == "error" else self._with_nearest(prediction, [row])

    def images(self, named: Named, folder: Path) -> Iterator[Prediction]:
        """Yield the explained answer for each image, and draw its picture in ``folder``."""
        names = PictureNames("explained")
        # Otherwise `predict . --explain` would explain the pictures of its last run.
        named = [each for each in named if not each[0].endswith("_explained.png")]
        for prediction, scene, evidence in thread_map(self._examine, named):
            if scene is not None:
                name = names.new(prediction.sample)
                with whole(folder / name) as draft:
                    draw_explanation(draft, prediction, scene.image, evidence, list(self._shown(prediction)))
                prediction = replace(prediction, details=prediction.details | {"picture": str(folder / name)})
            yield prediction

    def _examine(self, named: tuple[str, Source]) -> tuple[Prediction, Scene | None, Any]:
        (prediction,) = self.model.predict_sources([named], workers=1)
        if prediction.status == "error":
            return prediction, None, None
        imaging = self.model.imaging
        scene = imaging.scene(named[1] if "mask" in self.model.needs else replace(named[1], mask=None))
        prediction = self._with_nearest(prediction, [describe(each, scene) for each in imaging.descriptors])
        return prediction, scene, evidence_map(self.model, scene, str(prediction.predicted))

    def _with_nearest(self, prediction: Prediction, described: Sequence[np.ndarray]) -> Prediction:
        if not self.examples:
            return prediction
        encoded = self.head.front_.transform([output[None] for output in described])
        (alike,) = self.head.classifier_.similarities(encoded)
        order = np.argsort(-alike, kind="stable")[:NEAREST]
        nearest = [self.examples[index] | {"similarity": float(alike[index])} for index in order]
        return replace(prediction, details=prediction.details | {"nearest": nearest})

    def _shown(self, prediction: Prediction) -> Iterator[tuple[str, str, np.ndarray]]:
        for example in prediction.details.get("nearest", ()):
            if source := self.files.get(example["sample"]):
                with suppress(InputError):  # The file has changed or gone since training.
                    yield example["sample"], example["label"], source.open(self.model.decoding)[0]
