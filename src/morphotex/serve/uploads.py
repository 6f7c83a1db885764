"""Receive a request's body, as the files and fields that it holds."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from morphotex.errors import InputError
from morphotex.serve.limits import Limits
from morphotex.serve.spool import Spool

JSON = "application/json"
_LONGEST_FIELD = 200
#: A name comes back in the answer, and is held until then.
_LONGEST_NAME = 255


@dataclass(slots=True)
class Part:
    """A file or a field: where it lies in a spool, and the text encoding that its sender stated."""

    name: str
    encoding: str | None
    spool: Spool
    start: int
    size: int = 0
    is_field: bool = False

    def __bytes__(self) -> bytes:
        return self.read()

    def read(self, most: int | None = None) -> bytes:
        return self.spool.read(self.start, self.size if most is None else min(self.size, most))

    def chunks(self) -> Iterator[bytes]:
        return self.spool.chunks(self.start, self.size)


class Upload:
    """The files of one request, and the masks, regions, cases and label table that go with them."""

    def __init__(self, request: Request, limits: Limits, spool: Spool) -> None:
        self._request, self._limits, self._spool = request, limits, spool
        media_type, self._options = parse_options_header(request.headers.get("content-type"))
        self.media_type = _text(media_type)
        self.files: list[Part] = []
        self.masks: list[Part] = []
        self.labels: list[Part] = []
        self._fields: dict[str, list[Part]] = {"region": [], "case": [], "roi": []}
        self._unused: list[Part] = []

    @property
    def regions(self) -> list[str]:
        return self._texts("region")

    @property
    def cases(self) -> list[str]:
        return self._texts("case")

    @property
    def structures(self) -> list[str]:
        return self._texts("roi")

    def _texts(self, field: str) -> list[str]:
        sent = [_text(part.read(_LONGEST_FIELD)) for part in self._fields[field]]
        return sent or self._request.query_params.getlist(field)

    async def receive(self) -> None:
        if self.media_type == "multipart/form-data":
            await self._receive_form()
            return
        self._begin(self.files, "0", self._options)
        async for chunk in self._request.stream():
            self._write(chunk)

    async def _receive_form(self) -> None:
        headers: dict[bytes, bytes] = {}
        name, value, ended = bytearray(), bytearray(), []

        def end_header() -> None:
            headers[bytes(name).lower()] = bytes(value)
            name.clear()
            value.clear()

        if not (boundary := self._options.get(b"boundary")):
            raise InputError("The Content-Type of a multipart body must give its boundary.")
        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_part_begin": headers.clear,
                    "on_header_field": lambda data, start, end: name.extend(data[start:end]),
                    "on_header_value": lambda data, start, end: value.extend(data[start:end]),
                    "on_header_end": end_header,
                    "on_headers_finished": lambda: self._begin_part(headers),
                    "on_part_data": lambda data, start, end: self._write(data[start:end]),
                    "on_end": lambda: ended.append(True),
                },
            )
            async for chunk in self._request.stream():
                parser.write(chunk)
        except FormParserError as error:
            raise InputError(f"The multipart body cannot be read: {error}.") from None
        if not ended:
            raise InputError("The multipart body is cut short. Send it again.")

    def _begin_part(self, headers: dict[bytes, bytes]) -> None:
        disposition = parse_options_header(headers.get(b"content-disposition"))[1]
        field, filename = disposition.get(b"name"), disposition.get(b"filename")
        if field == b"labels":
            parts = self.labels
        elif filename is None:
            parts = self._fields.get(_text(field or b""), self._unused)
        else:
            parts = self.masks if field == b"mask" else self.files
        options = parse_options_header(headers.get(b"content-type"))[1]
        unnamed = "labels" if parts is self.labels else str(len(parts))
        self._begin(parts, _text(filename or b"")[-_LONGEST_NAME:] or unnamed, options)
        self._part.is_field = filename is None

    def _begin(self, parts: list[Part], name: str, options: dict[bytes, bytes]) -> None:
        if len(parts) == self._limits.files:
            raise HTTPException(
                413,
                f"A request may hold {self._limits.files} files, and as many masks and regions. "
                "Send them in several.",
            )
        encoding = self._request.query_params.get("encoding") or _text(options.get(b"charset", b"")[:40])
        self._part = Part(name, encoding or None, self._spool, self._spool.size)
        parts.append(self._part)

    def _write(self, data: bytes) -> None:
        self._spool.write(data)
        self._part.size += len(data)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
