"""A methods paragraph and a reporting checklist, written from what a run recorded."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from morphotex.config.catalog import package_yaml
from morphotex.config.recipe import Stage
from morphotex.descriptors.deep import Pretrained
from morphotex.descriptors.intensity import Intensity
from morphotex.errors import count
from morphotex.plotting import words
from morphotex.study.record import Record
from morphotex.study.result import Result
from morphotex.study.task import Presentation

_PROSE = "report/prose.yaml"
_SENTENCES = {
    "preprocess": "Images were prepared by {}.",
    "segment": "Objects were segmented by {}.",
    "detector": "Objects were found by {}.",
    "descriptor": "Each image was described by {}.",
    "pool": "The features of a case's images were pooled by {}.",
    "clean": "Outliers were removed from the training samples by {}.",
    "select": "Features were selected by {}.",
    "classifier": "The classifier was {}.",
    "regressor": "The regressor was {}.",
}
_STATISTICS = {"max": "maximum", "min": "minimum", "std": "standard deviation"}


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


@dataclass
class Methods:
    """Writes about one run. ``references`` fills as sentences cite them."""

    result: Result
    record: Record
    shown: Presentation

    def __post_init__(self) -> None:
        self._cited: list[str] = []
        self.data, self.model = self._data(), self._model()
        self.validation, self.search = self._validation(), self._search()
        self.intervals = self._cite(
            "Intervals are 95% intervals from a Bayesian bootstrap over groups [rubin], with "
            f"{self.shown.pseudo_group}."
        ) + (" They take the sites as fixed." if any(self.result.dataset.sites) else "")

    @property
    def references(self) -> list[str]:
        return [package_yaml(_PROSE)["references"][key] for key in self._cited]

    @property
    def paragraph(self) -> str:
        parts = self.data, self.model, self.validation, self.search, self.intervals
        return " ".join(filter(None, (*parts, self._comparisons(), self._software())))

    def checklist(self) -> list[tuple[str, str | None]]:
        """Return what reporting guidelines ask, with the run's answer, or ``None`` if it has none."""
        record, score = self.record, self.record.score
        subgroups = [
            exhibit.title for exhibit in self.result.exhibits if exhibit.name in ("sites", "subgroups")
        ]
        external = "Whole sites were held out." if self.result.holds_out_sites else None
        external = "This run is such a test." if record.kind == "evaluate" else external
        return [
            ("The intended use, its users, and the study's aim", None),
            ("Where, when and how the data was gathered, and who was eligible", None),
            ("Ethical approval, consent and de-identification", None),
            ("How the reference labels were made, by whom, and how well they agree", None),
            ("Scanners, stains and acquisition protocols", None),
            ("The participants' demographic and clinical characteristics", None),
            ("Why this number of samples is enough", None),
            ("The samples analysed, by class, and those left out", self.data),
            ("Missing values", self._missing()),
            ("Preprocessing, predictors and the type of model", self.model),
            ("How the data was divided, and at which level the parts are independent", self.validation),
            (
                "How hyperparameters and the final model were chosen",
                self.search
                or "This run made no search; say how the recipe was chosen, and how many were tried.",
            ),
            ("The model's output, and any threshold", self.shown.output()),
            (
                "Performance, with its uncertainty",
                f"The {words(record.main_metric)} was {score}. {self.intervals}",
            ),
            ("Performance in subgroups, and fairness", f"See: {_listed(subgroups)}." if subgroups else None),
            ("Testing on data from another site or time", external),
            (
                "Analysis of failures",
                "The worst errors are listed in this report; their causes are for the author.",
            ),
            ("Software, and what is needed to repeat the work", f"{self._software()} See Lineage."),
            ("Limitations, and what they mean for practice", None),
            ("Registration, protocol, funding, conflicts of interest and patient involvement", None),
            ("Where the data, the code and the model can be obtained", None),
        ]

    def _cite(self, text: str) -> str:
        def number(found: re.Match[str]) -> str:
            if found[1] not in self._cited:
                self._cited.append(found[1])
            return f"[{self._cited.index(found[1]) + 1}]"

        return re.sub(r"\[(\w+)\]", number, text)

    def _data(self) -> str:
        data, dataset = self.record.data, self.result.dataset
        unit = "rows" if dataset.table else "regions" if dataset.images.samples[0].region else "images"
        unit = "volumes" if dataset.decoding.shape else unit
        unit = f"cases, with {len(dataset.images)} {unit}," if dataset.has_cases else unit
        classes = "; ".join(f"{name}, {size}" for name, size in data.classes.items())
        classes = classes if len(data.classes) <= 20 else f"{len(data.classes)} classes"
        kept = {*dataset.ids, *dataset.images.ids}
        left_out = {
            file for finding in dataset.findings if not finding.is_note for file in finding.files
        } - kept
        return (
            f"We analysed {data.samples} {unit} in {data.groups}"
            f" groups{f' ({classes})' if classes else ''}."
            + (f" The data checks left out {len(left_out)} more." if left_out else "")
        )

    def _model(self) -> str:
        recipe, needs = self.result.model.recipe, self.result.model.needs
        masks = "The masks that came with the images marked the objects. " if "mask" in needs else ""
        return (
            masks
            + self._units()
            + " ".join(
                (_SENTENCES | self.shown.sentences)[group].format(
                    _listed([self._phrase(group, stage) for stage in chain])
                )
                for group, chain in recipe.stages.items()
                if chain
            )
            + f"{self._covariates()} {self.shown.method()}".rstrip()
        )

    def _units(self) -> str:
        decoding, said = self.result.model.decoding, ""
        if "MR" in (decoding.modality, *decoding.channel_modalities):
            said = "Each MR image was z-scored over the body. "
        pipeline = self.result.model.pipeline
        if decoding.channels:
            said += (
                f"The channels were {_listed([*decoding.channels])}, each with one scaling for all images. "
            )
            if pipeline.segmenter is not None or self.result.model.recipe.chain("detector"):
                said += f"Objects were found in {decoding.nuclear}. "
            if any(isinstance(each, Intensity) for each in pipeline.descriptors.values()):
                said += (
                    "Each channel was described on its own, also by its intensity above the background, and "
                    "each pair by Pearson's coefficient. "
                )
        if any(not each.in_units for each in pipeline.descriptors.values()):
            if decoding.shape:
                said += "Descriptors of pictures saw three orthogonal planes through the object. "
            elif decoding.spacing_varies:
                said += f"Images were resampled to pixels of {decoding.pixel_size:.3g} mm. "
        return said

    def _covariates(self) -> str:
        if not (columns := self.result.model.covariates):
            return ""
        return (
            " A second model, a radial basis function network, learned from "
            f"{_listed([c.name for c in columns])}."
            " The two models' evidence was added, with weights that were fitted on held-out training samples;"
            " one that added nothing there got none."
        )

    def _phrase(self, group: str, stage: Stage) -> str:
        if group == "pool" and (statistics := stage.params.get("statistics")):
            pipeline = getattr(self.result.model.predictor, "pipeline_", None)
            is_filtered = pipeline and hasattr(pipeline.pool_, "filters_")
            more = (
                self._cite(", and by a multiple-instance matched filter for each class [zare]")
                if is_filtered
                else ""
            )
            return f"their {_listed([_STATISTICS.get(name, name) for name in statistics])}{more}"
        phrases = package_yaml(_PROSE)["stages"].get(group, {})
        for name, descriptor in (
            self.result.model.pipeline.descriptors.items() if group == "descriptor" else ()
        ):
            if isinstance(descriptor, Pretrained) and name.rpartition(".")[2] == stage.name:
                return f"{phrases.get(stage.name, phrases['dinov2'])}, {self._network(descriptor)}"
        phrase = phrases.get(stage.name.removesuffix("_ms9"))
        if phrase is None:
            return f"the method named '{stage.name}'"
        if stage.params.get("stacked"):
            phrase += ", stacked [breiman_stacked] with one on each block of features"
        return self._cite(phrase) + (" at nine radii" if stage.name.endswith("_ms9") else "")

    def _network(self, descriptor: Pretrained) -> str:
        network, folder = descriptor.network(), Path(descriptor.model)
        known = package_yaml(_PROSE)["architectures"].get(network.architecture)
        return (
            f"'{folder.name if folder.exists() else descriptor.model}' (architecture:"
            f" {self._cite(known) if known else network.architecture}; SHA-256 {network.weights.digest[:12]})"
        )

    def _validation(self) -> str:
        if self.record.kind == "evaluate":
            return (
                "The model was fixed beforehand and tested on this data, less any samples that it was"
                " trained on."
            )
        scheme = f"{len(self.result.folds)}-fold cross-validation, pooling the held-out predictions"
        if (self.result.fold_of < 0).any():
            scheme = f"the data's own held-out part of {len(self.result.outcomes)} samples"
        if self.result.holds_out_sites:
            sites, folds = len(set(self.result.dataset.sites)), len(self.result.folds)
            turns = (
                f"each of {sites} sites in turn"
                if sites == folds
                else f"{sites} whole sites in {folds} folds"
            )
            scheme = f"holding out {turns}, pooling the held-out predictions"
        return (
            f"Performance was estimated by {scheme}. No group was divided between training and testing, and"
            " every learned step was fitted on training samples alone. The final model was then fitted on"
            " all samples."
        )

    def _search(self) -> str:
        if not self.result.trials or (search := self.result.recipe.search) is None:
            return ""
        return (
            self._cite(
                f"Within each training part, up to {search.params.get('trials', len(self.result.trials))}"
                " settings were compared by inner cross-validation with Optuna [akiba]"
            )
            + f", over {_listed(sorted(self.record.tuned) or ['the recipe'])}."
            + (" The inner folds were made of groups, not of sites." if self.result.holds_out_sites else "")
        )

    def _comparisons(self) -> str:
        sentences = []
        if "by_group" in self.record.tables:
            sentences.append(
                "Each group was also given one answer, from the mean of its samples' predictions."
            )
        if readers := self.result.dataset.readers:
            sentences.append(
                f"The model was compared with {count(len(readers), 'reader')}, each on the held-out samples"
                " that they had called, by a paired bootstrap over groups."
            )
        return " ".join(sentences)

    def _missing(self) -> str:
        if (table := self.result.dataset.table or self.result.dataset.covariates) is None:
            return "Images that could not be used were left out; see the findings."
        share = np.isnan(table.values).mean()
        return (
            f"{share:.1%} of the cells were missing. No row was dropped for that, and nothing was imputed"
            " from held-out rows."
        )

    def _software(self) -> str:
        return (
            f"We used Morphotex {self.record.environment['morphotex']} with seed {self.result.recipe.seed}."
        )
