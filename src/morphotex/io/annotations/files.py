"""The text of annotation files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from morphotex.errors import InputError
from morphotex.io.text import decode_text, guess_note

MAX_BYTES = 1_000_000_000
EXPORT_AGAIN = "Export it again. If it is not in UTF-8, state its encoding with --encoding."
#: Tools declare UTF-8 whatever they write, so only another name is a statement.
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{,100}encoding=["']((?!utf)[\w.-]+)""", re.IGNORECASE)


@dataclass
class TextFiles:
    """Reads files in one ``encoding``, or else remembers which code page was guessed for each."""

    encoding: str | None = None
    guesses: dict[Path, str] = field(default_factory=dict)

    def read(self, file: Path) -> str:
        text, guess = decode_text(_content(file), str(file), self.encoding)
        if guess:
            self.guesses[file] = guess
        return text

    def document(self, file: Path) -> bytes:
        """Return XML or JSON for its parser. Both are Unicode unless a code page is stated."""
        declared = _XML_DECLARATION.match(data := _content(file))
        encoding = self.encoding or (declared[1].decode() if declared else None)
        return decode_text(data, str(file), encoding).text.encode() if encoding else data

    def notes(self, used: set[Path]) -> list[str]:
        """Say what was guessed for the ``used`` files. Two guesses could make two classes of one."""
        examples = {guess: file.name for file, guess in reversed(self.guesses.items()) if file in used}
        if len(examples) > 1:
            both = " and ".join(f"'{name}' like {guess}" for guess, name in list(examples.items())[:2])
            raise InputError(f"The regions are not in UTF-8: {both}. State their encoding with --encoding.")
        return [guess_note(name, guess) for guess, name in examples.items()]


def _content(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"'{file}' is over the limit of {MAX_BYTES / 1e9:.0f} GB. Split it.")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"The regions file '{file}' cannot be opened: {error.strerror}.") from None


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is not blank."""
    return ((number, line.strip()) for number, line in enumerate(text.splitlines(), start=1) if line.strip())
