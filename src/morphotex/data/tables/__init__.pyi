from .cells import merge_spellings as merge_spellings
from .formats import TABLE_SUFFIXES as TABLE_SUFFIXES
from .rows import Rows as Rows
from .rows import read_rows as read_rows
from .sheet import Sheet as Sheet
from .sheet import read_sheet as read_sheet
from .training import read_table as read_table
from .training import with_columns as with_columns
