"""Something about the data or a result that the user should know."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

# fmt: off
#: These only say how the data was read, and call for nothing.
NoteKind = Literal[
    "background", "channels", "class_spelling", "constant_column", "embedded_sample", "groups", "layout",
    "masks", "note", "spelling", "table_layout", "units",
]
#: These say what was left out, or read in a way that deserves a look.
ReadingKind = Literal[
    "annotation", "bad_box", "date_column", "empty_folder", "id_column", "label_mismatch", "limit_value",
    "missing_group", "missing_image", "missing_mask", "missing_value", "mixed_column", "no_region",
    "not_in_series", "omitted_class", "rare_category", "sequences", "several_structures", "small_class",
    "thumbnails", "unannotated", "unlabelled", "unlisted", "unlocated", "unmatched_row", "unreadable",
    "unseen_category", "unusable", "unused_mask", "unused_table",
]
#: These come from the audit and from training.
StudyKind = Literal[
    "cannot_train", "doubtful_label", "duplicate", "empty_mask", "failed_trials", "few_folds",
    "few_groups", "forgotten_group", "groups_unknown", "implausible_segmentation", "label_conflict",
    "learned_features", "learning_curve", "marks", "metadata", "missingness", "outlier", "overlap_unchecked",
    "related", "shortcut", "site", "size_alone", "split_leak", "stale_features", "trained_on",
    "ungrouped", "weak_subgroup",
]
# fmt: on
Kind = NoteKind | ReadingKind | StudyKind


@dataclass(frozen=True)
class Finding:
    """``files`` are the samples that it concerns."""

    kind: Kind
    message: str
    files: tuple[str, ...] = ()
    #: A PNG that shows it, for the report.
    picture: bytes | None = field(default=None, repr=False)
    #: Why its files could not be used.
    cause: str = field(default="", repr=False)

    @property
    def is_note(self) -> bool:
        return self.kind in get_args(NoteKind)

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as ``--json`` prints it and a run keeps it."""
        return {"kind": self.kind, "message": self.message, "files": list(self.files)}
