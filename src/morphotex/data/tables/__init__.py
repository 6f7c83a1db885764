"""Tables as people save them: CSV, TSV, Excel, OpenDocument, Parquet and ARFF."""

from morphotex.data.tables.cells import find_name, merge_spellings
from morphotex.data.tables.formats import TABLE_SUFFIXES
from morphotex.data.tables.rows import Rows, read_rows
from morphotex.data.tables.sheet import Sheet, read_frame, read_sheet
from morphotex.data.tables.training import read_table

__all__ = [
    "TABLE_SUFFIXES",
    "Rows",
    "Sheet",
    "find_name",
    "merge_spellings",
    "read_frame",
    "read_rows",
    "read_sheet",
    "read_table",
]
