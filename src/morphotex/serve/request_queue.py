"""A request's way from its first byte to its answer, and whether there is room for another."""

import asyncio
from contextlib import ExitStack, closing

from fastapi import HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from morphotex.errors import InputError
from morphotex.serve.answers import SpooledAnswers
from morphotex.serve.current import Current
from morphotex.serve.spool import Spool
from morphotex.serve.uploads import Upload


class RequestQueue:
    """A request takes a place once it has arrived whole, so that a slow client keeps nobody out."""

    def __init__(self, current: Current) -> None:
        self._current, resources = current, current.resources
        self._limits, self._disk, self._workers = resources.limits, resources.disk, resources.workers
        self._waiting = 0
        #: Whether the last request that reached the model failed through no fault of its own.
        self._suspect = False

    async def answer(self, request: Request, *, pictures: bool) -> Response:
        self._require_room()
        with closing(Spool(self._disk)) as spool:
            upload = Upload(request, self._limits, spool)
            await upload.receive()
            self._require_room()
            self._waiting += 1
            try:
                return await self._answers(request, upload, pictures)
            except (InputError, HTTPException, ClientDisconnect):
                raise
            except Exception:
                self._suspect = True
                raise
            finally:
                self._waiting -= 1

    async def trouble(self) -> str | None:
        """Return why a request would not be answered now."""
        if trouble := self._full() or self._disk.trouble():
            return trouble
        if self._workers.stuck_for() > self._limits.seconds:
            return f"No work could start for {self._limits.seconds:g} seconds."
        if self._suspect:
            try:
                await asyncio.wait_for(self._current.serving[1].check(), self._limits.seconds)
            except Exception:
                return "The model fails. The service's log has the cause."
            self._suspect = False
        return None

    async def _answers(self, request: Request, upload: Upload, pictures: bool) -> Response:
        served, responder = self._current.serving
        with ExitStack() as on_failure:
            answers = SpooledAnswers(served.identity, on_failure.enter_context(closing(Spool(self._disk))))
            async for _ in responder.answer(upload, answers, pictures=pictures):
                if len(upload.files) > 1 and await request.is_disconnected():
                    raise ClientDisconnect
            on_failure.pop_all()
        return answers

    def _full(self) -> str | None:
        return (
            f"{self._waiting} requests are already waiting." if self._waiting >= self._limits.queue else None
        )

    def _require_room(self) -> None:
        if trouble := self._full():
            raise HTTPException(503, f"{trouble} Try again shortly.")
