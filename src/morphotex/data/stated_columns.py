"""The columns of a label table that options give a part in the study, besides the label and the group."""

from collections.abc import Collection

from morphotex.data.cases import cases_by_column, require_unshared_names
from morphotex.data.covariates import attach_covariates, covariate_names
from morphotex.data.dataset import Dataset
from morphotex.data.keys import Rows
from morphotex.data.options import DataOptions
from morphotex.data.tables import roles
from morphotex.errors import ConfigError
from morphotex.io.tables.sheet import Sheet

#: The options that name such columns.
OPTIONS = ("case", "columns")


def stated_options(options: DataOptions) -> list[str]:
    """Return those of `OPTIONS` that were given."""
    return [name for name in OPTIONS if getattr(options, name)]


def stated_headings(sheet: Sheet, options: DataOptions) -> dict[str, list[str]]:
    """Return the headings that each of `stated_options` names."""
    return {
        name: covariate_names(sheet, value) if name == "columns" else [sheet.find(value)]
        for name in stated_options(options)
        for value in [getattr(options, name)]
    }


def attach_stated(
    dataset: Dataset, sheet: Sheet, rows: Rows, options: DataOptions, label_columns: Collection[str] = ()
) -> Dataset:
    """Give each image what its rows say in those columns."""
    headings = stated_headings(sheet, options)
    for option, named in headings.items():
        if taken := [name for name in named if name in label_columns]:
            raise ConfigError(f"Column '{taken[0]}' is the label, so --{option} cannot name it.")
    for column in headings.get("case", ()):
        names = roles.group_names(sheet, column)
        keys = {image: {names[row] for row in own} - {""} for image, own in rows.items()}
        dataset = cases_by_column(dataset, keys, f"in column '{column}' of '{sheet.name}'")
    require_unshared_names(dataset)
    if covariates := headings.get("columns"):
        dataset = attach_covariates(dataset, sheet, rows, covariates)
    return dataset
