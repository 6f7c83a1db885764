"""What is kept of a result as JSON: enough to list, compare, promote and repeat its run."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from morphotex.config.recipe import PlainData
from morphotex.config.settings import Settings
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.options import DataOptions
from morphotex.model.prevalence import UNADJUSTED
from morphotex.model.upgrade import classifier_recipe_from_format_1
from morphotex.study.loop import split_hash
from morphotex.study.metric import Metric
from morphotex.study.result import Plot, Result
from morphotex.study.verdict import verdict
from morphotex.writing import plain

FORMAT = 2

RunKind = Literal["train", "tune", "evaluate", "reproduce"]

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
#: Format 1 did not state a metric's direction. Lower is better for these.
_ERRORS_OF_FORMAT_1 = ("log_loss", "brier", "lr_negative", "false_alarms")


@dataclass(frozen=True)
class DataSummary:
    """The size of a data set, its version, and the hash of its split if it has one."""

    version: str
    split: str
    samples: int
    groups: int
    classes: dict[str, int]

    @classmethod
    def of(cls, dataset: Dataset, split: Any = None) -> Self:
        return cls(dataset.version, split, len(dataset), len(np.unique(dataset.groups)), dataset.classes)


class Curve(PlainData):
    """An exhibit that is one line, so that a sweep can draw its runs together."""

    title: str
    plot: Plot


class Headline(PlainData):
    """An exhibit that is among a run's main results."""

    title: str
    rows: list[dict[str, Any]]


class Record(PlainData):
    """A run's ``run.json``.

    Attributes
    ----------
    classes : list of str
        Those that the model chooses from.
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
    checksums : dict
        The SHA-256 of the run's other files that its evidence rests on.
    """

    format: int = FORMAT
    kind: RunKind
    name: str
    settings: Settings
    data_options: DataOptions
    data: DataSummary
    classes: list[str]
    main_metric: str
    metrics: dict[str, Metric]
    verdict: str
    params: dict[str, Any]
    tuned: dict[str, Any]
    summary: dict[str, float | None]
    rules: list[str]
    costs: dict[str, float]
    findings: tuple[Finding, ...]
    environment: dict[str, str]
    reads_table: bool
    content: str
    curves: dict[str, Curve]
    tables: dict[str, Headline] = {}
    checksums: dict[str, str] = {}

    @classmethod
    def of(cls, result: Result, settings: Settings, *, kind: RunKind, name: str, commit: str | None) -> Self:
        environment = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
        params = plain(result.model.recipe.overrides())
        searched = result.recipe.searched_in(result.model.recipe)
        return cls(
            kind=kind,
            name=name,
            # Where the work ran does not change its result, and an address may hold a password.
            settings=settings.replace(compute=settings.compute.replace(params={})),
            data_options=result.dataset.options,
            data=DataSummary.of(result.dataset, result.split),
            classes=list(result.model.predictor.classes_),
            main_metric=result.main_metric,
            metrics=result.metrics,
            verdict=verdict(result),
            params=params,
            tuned={key: value for key, value in params.items() if key in searched},
            summary=plain(result.model.predictor.summary()),
            rules=result.model.predictor.rules(),
            content=split_hash(result.dataset, np.zeros(len(result.dataset))),
            reads_table=bool(result.model.columns),
            curves={
                each.name: Curve(title=each.title, plot=each.plot)
                for each in result.exhibits
                if each.plot and each.plot.kind == "lines" and not each.plot.series
            },
            tables={
                each.name: Headline(title=each.title, rows=plain(each.table.to_dict("records")))
                for each in result.exhibits
                if each.headline
            },
            costs=result.costs,
            findings=result.findings,
            environment=environment | ({"git_commit": commit} if commit else {}),
        )

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """Read what `to_json` gave, in this format or an earlier one."""
        metrics = content["metrics"]
        if content["format"] == 1:
            classes = list(content["data"]["classes"]) if "accuracy" in metrics else []
            content = content | {"format": FORMAT, "main_metric": next(iter(metrics)), "classes": classes}
            if classes:
                recipe = classifier_recipe_from_format_1(content["settings"]["recipe"])
                content["settings"] = content["settings"] | {"recipe": recipe}
                content["params"] = content["params"] | {"task.prevalence": UNADJUSTED}
            metrics = {
                n: m | {"higher_is_better": not n.startswith(_ERRORS_OF_FORMAT_1)} for n, m in metrics.items()
            }
        defined = {n: {key: np.nan if v is None else v for key, v in m.items()} for n, m in metrics.items()}
        return cls.model_validate(content | {"metrics": defined})

    def to_json(self) -> dict[str, Any]:
        findings, options = (
            [each.to_dict() for each in self.findings],
            self.data_options.model_dump(exclude_defaults=True),
        )
        # Recorded paths are read on other systems too.
        options |= {name: path.as_posix() for name, path in options.items() if isinstance(path, Path)}
        return dict(plain(self.model_dump() | {"findings": findings, "data_options": options}))

    @property
    def score(self) -> Metric:
        return self.metrics[self.main_metric]

    @property
    def columns(self) -> dict[str, str]:
        """The label and group columns that the user named, and the name of their table."""
        table = {"labels": self.data_options.labels.name} if self.data_options.labels else {}
        return self.data_options.model_dump(include={"label", "group"}, exclude_none=True) | table

    @property
    def by_case(self) -> bool:
        return bool(self.settings.recipe.chain("pool"))

    @property
    def overall(self) -> dict[str, Metric]:
        """The metrics that belong to no single class."""
        return {name: metric for name, metric in self.metrics.items() if "." not in name}

    def per_class(self) -> dict[str, dict[str, Metric]]:
        """Return the other metrics, by class."""
        table: dict[str, dict[str, Metric]] = {}
        for key, metric in self.metrics.items():
            name, _, label = key.partition(".")
            if label:
                table.setdefault(label, {})[name] = metric
        return table

    def shares_data_with(self, other: "Record") -> bool:
        return (self.data.version, self.content) == (other.data.version, other.content)

    def shares_folds_with(self, other: "Record") -> bool:
        return (self.data.version, self.data.split) == (other.data.version, other.data.split)
