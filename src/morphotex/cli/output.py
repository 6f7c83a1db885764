"""What a command gives back, and the pieces from which its text is laid out."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TextIO

from morphotex.data.findings import Finding
from morphotex.errors import abridge
from morphotex.writing import decimals, to_json

#: Where results go. While a command runs, ``sys.stdout`` may lead to stderr.
RESULTS: ContextVar[TextIO] = ContextVar("results")


@dataclass(frozen=True)
class Output:
    """A command's result: ``document`` for ``--json``, and ``lines`` for a person."""

    document: Any
    lines: Iterable[str] = ()
    status: int = 0


def announce(output: Output, as_json: bool) -> None:
    """Print a result on the real stdout. A command that goes on running calls this itself."""
    for line in [to_json(output.document)] if as_json else map(_harmless, output.lines):
        print(line, file=RESULTS.get())
    RESULTS.get().flush()


def note(text: str) -> None:
    """Tell the user something that is not the result."""
    print(_harmless(text), file=sys.stderr)


def _harmless(text: str) -> str:
    """Spell out control characters, so that a file or class name cannot steer the terminal."""
    return "".join(char if char >= " " or char == "\n" else repr(char)[1:-1] for char in text)


def cell(value: Any, places: int = 3) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:z.{places}f}" if isinstance(value, float) else str(value)


def interval(estimate: Mapping[str, Any]) -> str:
    """Spell an estimate as ``0.912 (0.871 to 0.944)``."""
    if estimate["value"] is None:
        return "-"
    numbers = [estimate[key] for key in ("value", "low", "high")]
    return "{} ({} to {})".format(*(cell(number, decimals(*numbers)) for number in numbers))


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else cell(p)


def warning(doubts: Sequence[str]) -> str | None:
    """Mark a listed score that cannot be relied on, with the kinds of finding that say why."""
    return f"Do not rely: {', '.join(doubts)}" if doubts else None


def assignments(values: Mapping[str, Any]) -> str:
    """Spell settings as overrides."""
    return " ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in values.items()
    )


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[str]:
    """Lay rows out, less any empty column. Nothing is cut or wrapped, so that lines can be searched."""
    columns = list(zip(header, *([cell(value) for value in row] for row in rows), strict=True))
    cells = list(zip(*(column for column in columns if set(column[1:]) != {"-"}), strict=True))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def table_with_intervals(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Lay out named values. ``low`` and ``high``, or ``x_low`` and ``x_high``, join the value before them."""
    names, spelled = list(rows[0]), []
    for name, low, high in zip(names, [*names[1:], ""], [*names[2:], "", ""], strict=False):
        if low in ("low", f"{name}_low"):
            ends = [{"value": row[name], "low": row[low], "high": row[high]} for row in rows]
            spelled.append([f"{name} (95% interval)", *map(interval, ends)])
        elif name.rpartition("_")[2] == "p":
            spelled.append(["p", *(p_value(row[name]) for row in rows)])
        elif name.rpartition("_")[2] not in ("low", "high"):
            spelled.append([name, *(row[name] for row in rows)])
    header, *cells = zip(*spelled, strict=True)
    return table(header, cells)


def data_line(data: Mapping[str, Any]) -> str:
    classes = abridge((f"{name} {count}" for name, count in data["classes"].items()), 12)
    return f"{data['samples']} samples in {data['groups']} groups" + (f": {classes}" if classes else "")


def finding_lines(findings: Iterable[Finding]) -> list[str]:
    lines = []
    for finding in sorted(findings, key=lambda finding: not finding.is_note):
        lines.append(f"{'-' if finding.is_note else '!'} {finding.kind}: {finding.message}")
        if finding.files and not any(file in finding.message for file in finding.files[:4]):
            lines.append(f"    {abridge(finding.files, 4)}")
    return lines
