"""The model in service, which can be replaced between two requests."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from morphotex.errors import without_secrets
from morphotex.io.image_ref import ImageRef
from morphotex.model.model import Model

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

    def warmed(self) -> "Served":
        """Answer for a dummy input, so that no client waits for kernels to load."""
        if self.model.columns:
            self.model.predict_rows(np.zeros((1, len(self.model.columns))))
            return self
        image = np.random.default_rng(0).integers(0, 256, (96, 96, 3), dtype=np.uint8)
        ref = ImageRef(image, np.pad(np.ones((48, 48), np.uint8), 24), (0, 0, 96, 96))
        list(self.model.predict_images([("", ref)], workers=1))
        return self


class Current:
    """Holds ``served``. A request reads it once, and so is answered by one version from start to end."""

    def __init__(self, served: Served) -> None:
        self.served = served.warmed()

    @contextmanager
    def following(self, newer: Callable[[Served], Served | None]) -> Iterator[None]:
        """Keep asking ``newer`` for a replacement. While it fails, the present model stays in service."""
        stop = threading.Event()

        def follow() -> None:
            complaint = None
            while not stop.wait(POLL_SECONDS):
                try:
                    if replacement := newer(self.served):
                        self.served, complaint = replacement.warmed(), None
                        _log.warning("Now serving %s/%s.", replacement.name, replacement.version)
                except Exception as error:
                    if complaint != (complaint := without_secrets(str(error))):
                        _log.warning("Still serving version %s. %s", self.served.version, complaint)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
