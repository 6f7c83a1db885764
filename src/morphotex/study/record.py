"""What is kept of a result as JSON: enough to list, compare, promote and repeat its run."""

import platform
from importlib.metadata import version
from typing import Any, Self

import numpy as np

from morphotex.config.settings import Settings
from morphotex.data.dataset import Dataset, Finding
from morphotex.model.recipe import PlainData
from morphotex.study.intervals import Estimate
from morphotex.study.loop import split_hash
from morphotex.study.result import Result
from morphotex.study.verdict import verdict
from morphotex.writing import plain

FORMAT = 1
_PACKAGES = (
    "morphotex",
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "opencv-python-headless",
    "optuna",
    "mlflow",
)


def data_summary(dataset: Dataset, split: str | None = None) -> dict[str, Any]:
    return {
        "version": dataset.version,
        "split": split,
        "samples": len(dataset),
        "groups": len(np.unique(dataset.groups)),
        "classes": dataset.classes,
    }


def finding_summary(finding: Finding) -> dict[str, Any]:
    return {"kind": finding.kind, "message": finding.message, "files": list(finding.files)}


class Record(PlainData):
    """A run's ``run.json``.

    Attributes
    ----------
    kind : {"train", "tune", "evaluate", "reproduce"}
    data_options : dict
        How the data was read, and from where.
    params : dict
        The final model's settings, keyed as overrides.
    tuned : dict
        Those of ``params`` that the last search chose.
    summary : dict
        Numbers of the final model, such as its kernel's gamma.
    environment : dict
        Package versions and the workspace's git commit.
    content : str
        A hash of the samples with their labels and groups, which may come from outside the data's folder.
    curves : dict
        The title and plot of each exhibit that is one line, so that a sweep can draw its runs together.
    checksums : dict
        The SHA-256 of the run's other files that its evidence rests on.
    """

    format: int = FORMAT
    kind: str
    name: str
    settings: Settings
    data_options: dict[str, Any]
    data: dict[str, Any]
    metrics: dict[str, dict[str, float | int | None]]
    verdict: str
    params: dict[str, Any]
    tuned: dict[str, Any]
    summary: dict[str, float | None]
    rules: list[str]
    costs: dict[str, float]
    findings: list[dict[str, Any]]
    environment: dict[str, str]
    reads_table: bool
    content: str
    curves: dict[str, dict[str, Any]]
    checksums: dict[str, str] = {}

    @classmethod
    def of(cls, result: Result, settings: Settings, *, kind: str, name: str, commit: str | None) -> Self:
        environment = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
        params = plain(result.model.recipe.overrides())
        searched = result.recipe.searched_in(result.model.recipe)
        return cls(
            kind=kind,
            name=name,
            # Where the work ran does not change its result, and an address may hold a password.
            settings=settings.but(compute=settings.compute.but(params={})),
            data_options=plain(result.dataset.options),
            data=data_summary(result.dataset, result.split),
            metrics={metric: plain(vars(estimate)) for metric, estimate in result.metrics.items()},
            verdict=verdict(result),
            params=params,
            tuned={key: value for key, value in params.items() if key in searched},
            summary=plain(result.model.head.summary()),
            rules=result.model.head.rules(),
            content=split_hash(result.dataset, np.zeros(len(result.dataset))),
            reads_table=bool(result.model.columns),
            curves={
                each.name: {"title": each.title, "plot": vars(each.plot)}
                for each in result.exhibits
                if each.plot and each.plot.kind == "lines" and not each.plot.series
            },
            costs=result.costs,
            findings=[finding_summary(finding) for finding in result.findings],
            environment=environment | ({"git_commit": commit} if commit else {}),
        )

    @property
    def main_metric(self) -> str:
        return next(iter(self.metrics))

    @property
    def score(self) -> Estimate:
        return self.estimate(self.main_metric)

    @property
    def columns(self) -> dict[str, str]:
        """The label and group columns that the user named."""
        return {name: self.data_options[name] for name in ("label", "group") if self.data_options.get(name)}

    def estimate(self, metric: str) -> Estimate:
        numbers: dict[str, Any] = {key: np.nan if n is None else n for key, n in self.metrics[metric].items()}
        return Estimate(**numbers)

    def per_class(self) -> dict[str, dict[str, Any]]:
        """Return the metrics that belong to one class, by class."""
        table: dict[str, dict[str, Any]] = {}
        for key, estimate in self.metrics.items():
            metric, _, label = key.partition(".")
            if label:
                table.setdefault(label, {})[metric] = estimate
        return table

    def shares_data_with(self, other: "Record") -> bool:
        return (self.data["version"], self.content) == (other.data["version"], other.content)

    def shares_folds_with(self, other: "Record") -> bool:
        return all(self.data[key] == other.data[key] for key in ("version", "split"))
