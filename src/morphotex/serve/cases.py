"""Join a request's images to their cases and to the values of the model's columns."""

import re
from contextlib import suppress

from morphotex.errors import InputError
from morphotex.io.tables.sheet import Sheet
from morphotex.model.cases import Case
from morphotex.model.inputs import Named
from morphotex.model.model import Model
from morphotex.serve.resources import Resources
from morphotex.serve.tables import read_part, within_limits
from morphotex.serve.uploads import Upload


def takes_table(model: Model) -> bool:
    return bool(model.covariates or "case" in model.reading)


def uploaded_cases(model: Model, named: Named, upload: Upload, resources: Resources) -> list[Case]:
    """Return what gets an answer each. Reading a table may take all the memory."""
    sheet, names = None, upload.cases
    if upload.labels and takes_table(model):
        with within_limits(resources):
            sheet = read_part(resources, part := upload.labels[-1], is_json=part.is_field)
    elif model.covariates:
        columns = ", ".join(column.name for column in model.covariates)
        raise InputError(f"This model also takes {columns}. Send them as 'labels': a table file, or JSON.")
    if model.by_case and not names and not _names_cases(model, named, sheet):
        names = ["case"]
    return model.gather(named, None, sheet, names[0] if len(names) == 1 else names or None)


def _names_cases(model: Model, named: Named, sheet: Sheet | None) -> bool:
    """Say whether the files' names or the table tell the cases apart. If not, a request is one case."""
    if pattern := model.reading.get("case_pattern"):
        return any(re.search(pattern, name) for name, _ in named)
    with suppress(InputError):
        return sheet is not None and bool(sheet.find(model.reading["case"]))
    return False
