"""The bytes of a table, an annotation or a config file to text."""

from typing import NamedTuple

from morphotex.errors import InputError


class Text(NamedTuple):
    text: str
    #: The code page, if it had to be guessed. ASCII and Unicode leave no doubt.
    guess: str = ""


def decode_text(data: bytes, name: str, encoding: str | None = None) -> Text:
    """Decode a file with the stated ``encoding``, or else with the one that chardet finds."""
    import chardet

    # Among obsolete code pages, and in the Thai ones, the µ of "µm" passes for a letter.
    chosen = (
        encoding
        or chardet.detect(
            data,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            exclude_encodings=("cp874", "tis-620"),
            max_bytes=len(data) or 1,
        )["encoding"]
    )
    try:
        text = data.decode(chosen or "undefined").removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"'{chosen}' is not an encoding. Give one such as utf-8, cp1251 or gbk.") from None
    except ValueError:
        raise InputError(
            f"'{name}' is not text in {encoding or 'a known encoding'}. Save it as UTF-8, or state its "
            "encoding with --encoding; if it is a workbook or a Parquet file, give it its own suffix."
        ) from None
    is_certain = encoding or str(chosen).lower().startswith(("ascii", "utf"))
    return Text(text, "" if is_certain else str(chosen))


def guess_note(name: str, guess: str) -> str:
    """Say which code page a file was taken to be in."""
    return f"'{name}' was read as {guess}. If letters look wrong, state its encoding with --encoding."
