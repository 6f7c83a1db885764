"""Set a table of text as SVG, ruled as journals rule theirs. Matplotlib takes a millisecond for each cell."""

import numpy as np
import pandas as pd

from morphotex.plotting import short
from morphotex.report.templating import template

_LETTER, _GAP, _LINE = 6.8, 14, 18


def table_svg(table: pd.DataFrame) -> bytes:
    """Return the picture. Where the first column repeats itself, it names a block of rows."""
    rows = [[short(cell, 48) for cell in row] for row in (table.columns, *table.itertuples(index=False))]
    names = [row[0] for row in rows]
    has_blocks = len(set(names)) < len(names)
    starts = [n for n in range(1, len(rows)) if n == 1 or (has_blocks and names[n] != names[n - 1])]
    for number, row in enumerate(rows):
        row[0] = "" if has_blocks and number not in (0, *starts) else row[0]
    edges = np.cumsum(
        [_GAP / 2, *(_GAP + _LETTER * max(map(len, column)) for column in zip(*rows, strict=True))]
    )
    page = template("table.svg").render(
        rows=rows, edges=edges.round(), rules=[0, *starts, len(rows)], line=_LINE
    )
    return page.encode(errors="replace")
