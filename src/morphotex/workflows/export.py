"""Write a model as a folder that predicts with no workspace and no MLflow, and holds no patient."""

from dataclasses import replace
from pathlib import Path

from morphotex.audit.categories import MOST_PLAIN_CATEGORIES
from morphotex.errors import InputError
from morphotex.learners.disclosure import FEWEST_ROWS
from morphotex.model.bundle import save_bundle
from morphotex.model.model import Model
from morphotex.workflows.loading import ORIGIN, load_version
from morphotex.workflows.outputs import Outputs
from morphotex.workflows.workspace import Location, Workspace
from morphotex.writing import atomic_write, copy_files, to_json

_LINEAR = {"classifier": "logistic", "regressor": "linear"}


def export(
    model: str, folder: Location, *, keep_rows: bool = False, workspace: Location | None = None
) -> dict[str, object]:
    """Copy a registered model into a new or empty folder, and return what its ``origin.json`` says.

    A model from which rows of a table could be read is refused, unless ``keep_rows``.
    """
    place, target = Workspace(workspace), Path(folder).resolve()
    Outputs(place).check_place(Path(folder))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"'{folder}' already holds something. Export into a new or empty folder.")
    version = place.registry.resolve(model)
    saved, record = load_version(place, version).model, version.run.record
    disclosure = _disclosure(saved, record.data.classes) if saved.columns or saved.covariates else None
    if disclosure and not keep_rows:
        raise InputError(
            f"An export of {version} would give away rows of its training table: {disclosure} To export it "
            "all the same, and share it only as you would the table, add --keep-rows."
        )
    with atomic_write(target) as draft:
        if saved.novelty and _has_example_rows(saved) and not disclosure:
            digest = save_bundle(replace(saved, novelty=saved.novelty.without_examples()), draft)
        else:
            digest = version.digest
            copy_files(version.bundle, draft)
        origin = {
            "name": version.name,
            "version": version.number,
            "bundle": digest,
            "columns": record.columns,
            "run_id": version.run.run_id,
            # The hash of the split is one of names, which could be guessed.
            "data": vars(record.data) | {"split": None},
            "metrics": version.run.metrics,
            "verdict": record.verdict,
            "keeps_rows": bool(disclosure),
            "keeps_feature_vectors": not saved.columns and saved.predictor.keeps_rows(),
        }
        (draft / ORIGIN).write_text(to_json(origin), encoding="utf-8")
        if target.exists():
            target.rmdir()
    return origin


def _has_example_rows(model: Model) -> bool:
    """Say whether its check for unfamiliar rows is that of format 1, which compares with training rows."""
    return bool(model.columns and model.novelty and model.novelty.has_examples)


def _disclosure(model: Model, class_sizes: dict[str, int]) -> str | None:
    """Return how a model gives training rows away, and how to mend that, if it does."""
    # Beside images, columns always get an estimator that keeps no rows.
    if model.columns and model.predictor.keeps_rows():
        group = model.recipe.estimator_group
        return (
            f"{group}={model.recipe.chain(group)[0].name} keeps them, or may. "
            f"Train with {group}=rbf_network or {group}={_LINEAR[group]}, which keep none."
        )
    if small := [name for name, size in class_sizes.items() if size < FEWEST_ROWS]:
        return (
            f"the class '{small[0]}' has under {FEWEST_ROWS} rows, so what is learned of it describes them. "
            "Add rows, or leave that class out."
        )
    many = [column.name for column in model.columns if len(column.categories) > MOST_PLAIN_CATEGORIES]
    if many and _has_example_rows(model):
        return (
            f"an earlier release kept every value of column '{many[0]}', and some may name a patient. "
            "Train it again, which leaves the rare ones out."
        )
    return None
