"""The failures that Morphotex explains to its user. Any other exception is our bug."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class MorphotexError(Exception):
    """A failure whose message says what is wrong, where, and how to mend it."""

    kind = "error"
    exit_status = 2


class InputError(MorphotexError, ValueError):
    """The data, a file or a name that the user gave cannot be used."""

    kind = "input"


class ImageError(InputError):
    """One image cannot be used; the others may still be.

    The message does not name the file. The caller that knows it puts the name in front.
    """

    kind = "image"


class StackError(ImageError):
    """A file holds channels or pages where one grey or colour picture is needed."""


class ConfigError(InputError):
    """An option, override or parameter is unknown or out of range."""

    kind = "config"


class WorkspaceError(MorphotexError):
    """The workspace, its disk or a server behind it cannot be read or written."""

    kind = "workspace"


class VerificationError(MorphotexError):
    """Something stored is not what its record says it is."""

    kind = "verification"
    exit_status = 3


def suggest(wrong: object, valid: Iterable[object]) -> str:
    """Return the sentence that ends a message about an unknown name: the nearest, then the choices."""
    choices = {str(choice).casefold(): str(choice) for choice in valid}
    if not choices:
        return "There is none to choose from."
    nearest = get_close_matches(str(wrong).casefold(), choices, n=1, cutoff=0.5)
    listing = f"Choose from: {abridge(sorted(choices.values()), 30)}."
    return f"Did you mean '{choices[nearest[0]]}'? {listing}" if nearest else listing


def abridge(names: Iterable[object], most: int = 5) -> str:
    """Join names for a message, counting those past ``most`` instead of listing them."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most} more"


def without_secrets(text: str) -> str:
    """Blank the user, password and query of every address in ``text``."""
    text = re.sub(r"(?<=://)[^\s/]*@", "***@", text)
    return re.sub(r"(?i)\b(password|token|secret|key|signature)=[^\s&'\"]+", r"\1=***", text)


def count(number: int, noun: str) -> str:
    """Return ``1 image`` or ``2 images``."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
