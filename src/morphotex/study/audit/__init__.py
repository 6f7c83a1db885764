"""What is wrong with a data set: what shows before any model is trained, and what the predictions reveal."""

from morphotex.study.audit.marks import seen_before, training_marks
from morphotex.study.audit.steps import audit, examine, review, survey

__all__ = ["audit", "examine", "review", "seen_before", "survey", "training_marks"]
