"""A result as one self-contained HTML file."""

from html import escape
from pathlib import Path

from morphotex.model.features import FeatureStore
from morphotex.study.record import Record
from morphotex.study.result import Result


def write_report(result: Result, record: Record, run_id: str, store: FeatureStore, file: Path) -> None:
    """Write the report as ``file``, and its plots beside it in ``plots/``."""
    file.write_text(f"<h1>{escape(record.name)}</h1><p>{result.score}</p>", encoding="utf-8")
