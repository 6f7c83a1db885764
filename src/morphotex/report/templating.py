"""The report's templates, in which users' text stays text."""

from functools import cache
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from morphotex.plotting import words
from morphotex.report.pictures import data_uri
from morphotex.writing import decimals, plain


def _number(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or (isinstance(value, float | np.floating) and pd.isna(value)):
        return "–"
    if isinstance(value, float | np.floating):
        return f"{value:z.{decimals(float(value))}f}" if abs(float(value)) < 100 else f"{value:.0f}"
    return str(value)


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("morphotex.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"words": words, "number": _number, "plain": plain, "data_uri": data_uri}
    return environment.get_template(name)
