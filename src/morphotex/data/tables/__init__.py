"""Tables as people save them: CSV, TSV, Excel, OpenDocument, Parquet and ARFF."""

from morphotex.data.tables.cells import find_name, merge_spellings
from morphotex.data.tables.formats import TABLE_SUFFIXES
from morphotex.data.tables.sheet import Sheet, read_frame, read_sheet

__all__ = ["TABLE_SUFFIXES", "Sheet", "find_name", "merge_spellings", "read_frame", "read_sheet"]
