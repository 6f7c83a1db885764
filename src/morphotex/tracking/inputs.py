"""Find the run that read one of Morphotex's own outputs, such as a table of features, as its input."""

import json
from collections.abc import Collection
from contextlib import suppress
from functools import cache, cached_property

from morphotex.errors import VerificationError
from morphotex.tracking.tracker import Tracker

FILES = "files.json"
DATA_VERSION_TAG = "morphotex.data_version"
#: Holds the data version again, on the few runs whose masks or label tables Morphotex wrote.
READS_OUTPUTS_TAG = "morphotex.reads_outputs"


class RunInputs:
    """Asks by tag, and opens one run of each data version found, so the number of runs does not matter."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self._files = cache(self._read_files)

    def reader(self, names: Collection[str], md5: str) -> str | None:
        """Return the id of a run that read a file with this content under one of these names."""
        # A table's data version is its MD5. No picture is one, and there may be thousands of those.
        is_table = not all(name.endswith(".png") for name in names)
        tables = self.tracker.runs_tagged(DATA_VERSION_TAG, md5) if is_table else []
        for run_id in (*tables, *self._reading_outputs):
            if any((name, md5) in self._files(run_id) for name in names):
                return run_id
        return None

    @cached_property
    def _reading_outputs(self) -> list[str]:
        return self.tracker.runs_tagged(READS_OUTPUTS_TAG)

    def _read_files(self, run_id: str) -> set[tuple[str, str]]:
        with suppress(VerificationError, ValueError):  # A run that has lost this list cannot be repeated.
            files = json.loads(self.tracker.artifact(run_id, FILES).read_bytes())
            return {(name.rpartition("/")[2], md5) for name, md5 in files.items()}
        return set()
