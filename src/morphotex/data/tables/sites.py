"""Where each sample comes from, as the column that ``--site`` names says."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from morphotex.data.dataset import Dataset
from morphotex.data.tables.features import spelling_findings
from morphotex.errors import InputError
from morphotex.io.tables.cells import is_missing_number, merge_spellings, value_key
from morphotex.io.tables.sheet import Sheet

#: Accents, and punctuation that does not part two numbers.
_MARKS = re.compile(r"[\u0300-\u036f]|(?<!\d)[-_.,'’]|[-_.,'’](?!\d)")


def attach_sites(dataset: Dataset, sheet: Sheet, rows: Mapping[str, list[int]], column: str) -> Dataset:
    """Give each sample the site that its rows agree on."""
    cells = sheet.cells[column]
    spellings = merge_spellings((cell for cell in cells if not is_missing_number(cell)), _site_key)
    samples = [
        replace(s, site=agreed_site(spellings.get(cells[row], "") for row in rows.get(s.id, ())))
        for s in dataset.samples
    ]
    if not any(sample.site for sample in samples):
        raise InputError(
            f"Column '{column}' of '{sheet.name}' gives no sample a site. Fill it in, or leave out --site."
        )
    return dataset.with_samples(samples).noting(*spelling_findings(column, spellings))


def with_group_sites(dataset: Dataset) -> Dataset:
    """Pass a site that is typed on only some of a group's rows to its other samples."""
    named = defaultdict(set)
    for sample in dataset.samples:
        if sample.site:
            named[sample.group].add(sample.site)
    if not named:
        return dataset
    return dataset.with_samples(
        replace(s, site=s.site or agreed_site(named[s.group])) for s in dataset.samples
    )


def agreed_site(sites: Iterable[str]) -> str:
    """Return the one site that is named, or "" if there is none or several."""
    return named.pop() if len(named := set(sites) - {""}) == 1 else ""


def _site_key(cell: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFD", value_key(cell)))
