"""The bytes of a table, an annotation or a config file to text."""

from morphotex.errors import InputError

# Left to choose among every code page, the library reads a lone Western accent as Cyrillic or Chinese.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]


def decode_text(data: bytes, name: str) -> tuple[str, str]:
    """Return a file's text and its encoding."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
    encoding = found["encoding"] or "undefined"
    try:
        return data.decode(encoding), encoding
    except UnicodeError:
        raise InputError(
            f"'{name}' is not text in a known encoding. Save it as UTF-8; if it is a workbook or a "
            "Parquet file, give it its own suffix."
        ) from None
