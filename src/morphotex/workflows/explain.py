"""Say why a classifier answered as it did: the nearest training samples, and the regions that mattered."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.data.load import locate
from morphotex.data.tables.rows import read_rows
from morphotex.data.versions.snapshot import file_digest
from morphotex.errors import ImageError, InputError
from morphotex.executors.local import thread_map
from morphotex.io.image_ref import ImageRef
from morphotex.learners.rbf_network import RBFNetworkClassifier
from morphotex.model.cases import Case, deciding_image
from morphotex.model.occlusion import evidence_map
from morphotex.model.prediction import Prediction
from morphotex.model.predictors.features import Explainable, Observed
from morphotex.report.explanation import draw_explanation
from morphotex.tracking.runs import Run
from morphotex.workflows._picture_names import picture_files
from morphotex.workflows._restoring import kept_samples
from morphotex.workflows.loading import is_export, load_saved, load_version
from morphotex.workflows.outputs import Outputs
from morphotex.workflows.workspace import Workspace

NEAREST = 3


class Explainer:
    """A saved classifier, with what its run recorded of the training samples.

    A model holds no sample names, so that it can be shared. An exported one therefore cannot say which
    training samples are nearest.
    """

    def __init__(self, workspace: Workspace, reference: str) -> None:
        version = None if is_export(workspace, reference) else workspace.registry.resolve(reference)
        self.model = (load_version(workspace, version) if version else load_saved(workspace, reference)).model
        if not isinstance(self.model.predictor, Explainable):
            raise InputError(
                f"--explain is for classifiers, and '{reference}' was trained with "
                f"task={self.model.recipe.task.name}. Leave it out."
            )
        self.predictor = self.model.predictor
        self.examples = version.run.folds()[["sample", "label"]].to_dict("records") if version else []
        self.files: dict[str, ImageRef] = {}
        self.table: tuple[Path, str | None] | None = None
        if version:
            options = version.run.record.data_options
            with suppress(InputError):  # The data has moved, so the nearest images are named but not shown.
                root = locate(options.within(workspace.root), workspace.samples)
                self.files = _training_images(version.run, root, workspace.root)
                if root.is_file() and file_digest(root) == version.run.record.data.version:
                    self.table = root, options.encoding

    def rows(self, table: Path, encoding: str | None = None) -> Iterator[Prediction]:
        """Yield the explained answer for each row of a table."""
        values, nearest = read_rows(table, self.model.columns, encoding=encoding).values, self._nearest_rows()
        for prediction, row in zip(self.model.predict(table, encoding=encoding), values, strict=True):
            yield prediction if prediction.status == "error" else self._with_nearest(prediction, nearest(row))

    def _nearest_rows(self) -> Callable[[np.ndarray], Iterator[tuple[int, float]]]:
        """An RBF network keeps no rows, so they are read from its training table, if that is unchanged."""
        predictor: Any = self.predictor
        if not self.table or not isinstance(network := predictor.classifier_, RBFNetworkClassifier):
            return lambda row: self.predictor.nearest(Observed([[row]]))
        rows = read_rows(self.table[0], self.model.columns, encoding=self.table[1])
        number_of = {example["sample"]: number for number, example in enumerate(self.examples)}
        trained = [row for row, name in enumerate(rows.ids) if name in number_of]
        X = predictor.pipeline_.encoded(rows.values)[trained]

        def nearest(row: np.ndarray) -> Iterator[tuple[int, float]]:
            squares = np.square(X - predictor.pipeline_.encoded(row[None])).sum(axis=1)
            for n in np.argsort(squares, kind="stable"):
                yield number_of[rows.ids[trained[n]]], float(np.exp(-network.gamma_ * squares[n]))

        return nearest

    def images(self, cases: list[Case], folder: Path, outputs: Outputs) -> Iterator[Prediction]:
        """Yield each explained answer, and draw its image, or a case's deciding one, in ``folder``."""
        files = picture_files(folder, (case.name for case in cases), "explained")
        outputs.check(*files)
        for file, (prediction, picture, evidence) in zip(
            files, thread_map(self._examine, cases), strict=True
        ):
            if picture is not None:
                nearest = list(self._shown(prediction))
                outputs.write(file, draw_explanation(prediction, picture, evidence, nearest))
                prediction = replace(prediction, details=prediction.details | {"picture": str(file)})
            yield prediction

    def _examine(self, case: Case) -> tuple[Prediction, np.ndarray | None, Any]:
        model = self.model
        (prediction,) = model.predict_cases([case], workers=1)
        if prediction.status == "error":
            return prediction, None, None
        shown, rest = deciding_image(case, prediction), Observed([], None, case.covariates)
        for ref in (ref for _, ref in case.images if ref is not shown):
            with suppress(ImageError):  # The answer says so.
                rest.images.extend(model.predictor.observe(model.open(ref)).images)
        image = model.open(shown)
        whole = model.predictor.combined([model.predictor.observe(image), rest], case.covariates)
        evidence = evidence_map(model, image, str(prediction.predicted), rest)
        return self._with_nearest(prediction, self.predictor.nearest(whole)), image.shown(), evidence

    def _with_nearest(self, prediction: Prediction, found: Iterator[tuple[int, float]]) -> Prediction:
        found = islice(found, NEAREST if self.examples else 0)
        if not (nearest := [self.examples[row] | {"similarity": alike} for row, alike in found]):
            return prediction
        remark = "nearest: " + ", ".join(f"{each['sample']} ({each['label']})" for each in nearest)
        remark = "; ".join(filter(None, [prediction.remark, remark]))
        return replace(prediction, details=prediction.details | {"nearest": nearest}, remark=remark)

    def _shown(self, prediction: Prediction) -> Iterator[tuple[str, str, np.ndarray]]:
        for example in prediction.details.get("nearest", ()):
            if ref := self.files.get(example["sample"]):
                with suppress(InputError):  # The file has changed or gone since training.
                    yield example["sample"], example["label"], ref.pixels(self.model.decoding)


def _training_images(run: Run, root: Path, workspace: Path) -> dict[str, ImageRef]:
    """Return an image of each sample. A run of format 1 kept no samples, but named them by their files."""
    if (kept := kept_samples(run)) is None:
        return {name: ImageRef(root / name, digest=md5) for name, md5 in run.hashes().items()}
    places = {
        name: workspace / kept.outside[name][0] if name in kept.outside else root / name
        for name in kept.pictures()
    }
    return {sample.case or sample.id: sample.image for sample in kept.at(places)}
