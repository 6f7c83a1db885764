"""The most that the service takes, and how it refuses the rest."""

from dataclasses import dataclass
from typing import Self

from fastapi.responses import JSONResponse

_KINDS = {
    401: "token",
    403: "host",
    404: "not_found",
    408: "timeout",
    413: "too_large",
    500: "internal",
    503: "busy",
}


@dataclass(frozen=True)
class Limits:
    """The limits of one request, and of all together.

    Attributes
    ----------
    queue : int
        Requests that have arrived whole, and wait for their answer.
    seconds : float
        How long a client may keep the service waiting, and a table may take to read.
    memory_bytes : int
        For the whole service: the program, the model, and the requests that are held or worked on.
    """

    body_bytes: int
    queue: int
    seconds: float
    memory_bytes: int
    files: int = 256
    rows: int = 10_000

    @classmethod
    def usual(
        cls, volumes: bool, *, max_mb: float | None, queue: int, seconds: float, memory_mb: int | None
    ) -> Self:
        """Fill in the limits that were not stated. A scan is larger than a picture, and has many files."""
        body, memory, files = (500, 3000, 2048) if volumes else (100, 1000, cls.files)
        return cls(int((max_mb or body) * 10**6), queue, seconds, (memory_mb or memory) * 10**6, files)

    @property
    def connections(self) -> int:
        return self.queue + 256

    @property
    def disk_bytes(self) -> int:
        """For uploads and answers on their way."""
        return (self.queue + 1) * self.body_bytes


def refusal(status: int, message: str, kind: str = "input") -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"error": {"kind": _KINDS.get(status, kind), "message": message}}, status, headers)
