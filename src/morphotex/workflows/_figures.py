"""Write a comparison's figures for a paper, each as SVG and its numbers as CSV."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from morphotex.errors import InputError, VerificationError, abridge
from morphotex.plotting import COLOURS, Drawing
from morphotex.study.cohort import COHORT
from morphotex.workflows._entrants import Entrant
from morphotex.workflows.outputs import Outputs
from morphotex.workflows.workspace import Workspace


def write_figures(
    workspace: Workspace, folder: Path, entered: Sequence[Entrant], scores: Drawing
) -> tuple[list[Path], list[str]]:
    """Return the files, and notes on what they show. Nothing is written unless all may be."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out '{folder}' is a file. Name a folder.")
    first = next((each for each in entered if each.record.classes), entered[0])
    drawn = [each for each in entered if each.record.classes == first.record.classes][: len(COLOURS)]
    curves, notes = first.task.presentation.curves([each.scored() for each in drawn], first.positive), []
    if curves and (others := [each.label for each in entered if each not in drawn]):
        notes.append(
            f"The curves leave out {abridge(others)}: they show up to {len(COLOURS)} runs with the same "
            "classes."
        )
    notes += [f"{curve.name}: {curve.caption}" for curve in curves]
    drawings = [scores, *curves]
    contents = {folder / f"{drawing.name}.svg": drawing.render() for drawing in drawings}
    tables = {folder / f"{each.name}.csv": each.table for each in drawings if each.table is not None}
    if cohorts := _cohorts(entered):
        label = max(cohorts, key=lambda label: len(cohorts[label][0].splitlines()))
        contents |= dict(
            zip((folder / f"{COHORT}.csv", folder / f"{COHORT}.svg"), cohorts[label], strict=True)
        )
        if len(set(cohorts.values())) > 1:
            notes.append(f"{COHORT}: That of {label}, which is the fullest.")
    outputs = Outputs(workspace)
    outputs.check(*contents, *tables)
    for file, content in contents.items():
        outputs.write(file, content)
    for file, table in tables.items():
        outputs.write_table(file, table)
    return sorted([*contents, *tables]), notes


def _cohorts(entered: Sequence[Entrant]) -> dict[str, tuple[bytes, ...]]:
    found = {}
    for each in entered:
        with suppress(VerificationError):  # A run of format 1 has none.
            names = f"{COHORT}.csv", f"plots/{COHORT}.svg"
            found[each.label] = tuple(each.run.file(name).read_bytes() for name in names)
    return found
