"""Selectors of features. Each takes raw features, missing and nominal ones too."""

from morphotex.learners.selection.cfs import CFSSelector
from morphotex.learners.selection.columns import ColumnSelector
from morphotex.learners.selection.ranking import OneRSelector
from morphotex.learners.selection.wrapper import WrapperSelector

__all__ = ["CFSSelector", "ColumnSelector", "OneRSelector", "WrapperSelector"]
