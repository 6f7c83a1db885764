"""The model in service, which can be replaced between two requests."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from morphotex.errors import without_secrets
from morphotex.model.model import Model
from morphotex.serve.images import ImageResponder
from morphotex.serve.resources import Resources
from morphotex.serve.tables import TableResponder

POLL_SECONDS = 0.5
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Served:
    """A model and which version it is."""

    model: Model
    name: str
    version: int

    @property
    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "version": self.version}


class Current:
    """Holds the model in service with what answers for it.

    A request reads ``serving`` once, and so is answered by one version from start to end.
    """

    def __init__(self, served: Served, resources: Resources) -> None:
        self.resources = resources
        self._serve(served)

    @property
    def served(self) -> Served:
        return self.serving[0]

    @contextmanager
    def following(self, newer: Callable[[Served], Served | None]) -> Iterator[None]:
        """Keep asking ``newer`` for a replacement. While it fails, the present model stays in service."""
        stop = threading.Event()

        def follow() -> None:
            complaint = None
            while not stop.wait(POLL_SECONDS):
                try:
                    if replacement := newer(self.served):
                        self._serve(replacement)
                        complaint = None
                        _log.warning("Now serving %s/%s.", replacement.name, replacement.version)
                except Exception as error:
                    if complaint != (complaint := without_secrets(str(error))):
                        _log.warning("Still serving version %s. %s", self.served.version, complaint)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _serve(self, served: Served) -> None:
        responder = (TableResponder if served.model.columns else ImageResponder)(served.model, self.resources)
        self.resources.share_out()
        self.serving = served, responder
