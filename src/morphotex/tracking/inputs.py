"""Find the run that read one of Morphotex's own outputs, such as a table of features, as its input."""

import json
from collections import defaultdict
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
        self._names = cache(self._read_names)

    def reader(self, name: str, md5: str) -> str | None:
        """Return the id of a run that read a file with this content.

        A picture must have the same name too, as the masks of different images can be equal.
        """
        is_picture = name.casefold().endswith(".png")
        # A table's data version is its MD5. No picture is one, and there may be thousands of those.
        if not is_picture and (found := self.tracker.runs_tagged(DATA_VERSION_TAG, md5)):
            return found[0]
        for run_id in self._reading_outputs:
            if (names := self._names(run_id).get(md5)) and (not is_picture or name.casefold() in names):
                return run_id
        return None

    @cached_property
    def _reading_outputs(self) -> list[str]:
        return self.tracker.runs_tagged(READS_OUTPUTS_TAG)

    def _read_names(self, run_id: str) -> dict[str, set[str]]:
        """Return the names of a run's files, by their MD5."""
        names = defaultdict(set)
        with suppress(VerificationError, ValueError):  # A run that has lost this list cannot be repeated.
            for name, md5 in json.loads(self.tracker.artifact(run_id, FILES).read_bytes()).items():
                names[md5].add(name.rpartition("/")[2].casefold())
        return names
