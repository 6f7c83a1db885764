"""The columns of a label table that options give a part in the study, besides the label and the group."""

from collections.abc import Collection

from morphotex.data.cases import cases_by_column, require_unshared_names
from morphotex.data.covariates import attach_covariates
from morphotex.data.dataset import Dataset
from morphotex.data.keys import Rows
from morphotex.data.options import DataOptions
from morphotex.data.tables import roles
from morphotex.data.tables.stated import attach_site_and_readers, refuse_label, stated_headings
from morphotex.io.tables.sheet import Sheet


def attach_stated(
    dataset: Dataset, sheet: Sheet, rows: Rows, options: DataOptions, label_columns: Collection[str] = ()
) -> Dataset:
    """Give each image what its rows say in those columns."""
    headings = stated_headings(sheet, options)
    refuse_label(label_columns, headings)
    for column in headings.get("case", ()):
        names = roles.group_names(sheet, column)
        keys = {image: {names[row] for row in own} - {""} for image, own in rows.items()}
        dataset = cases_by_column(dataset, keys, f"in column '{column}' of '{sheet.name}'")
    require_unshared_names(dataset)
    if covariates := headings.get("columns"):
        dataset = attach_covariates(dataset, sheet, rows, covariates)
    return attach_site_and_readers(dataset, sheet, rows, options)
