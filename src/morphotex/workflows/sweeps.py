"""Join the plotted tables of a sweep's runs, such as their scores under noise, into one table and plot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from morphotex.study.result import Exhibit
from morphotex.tracking.runs import Run
from morphotex.workflows.outputs import Outputs


@dataclass(frozen=True)
class Joined:
    """One exhibit across a sweep, and where its table and plot were written."""

    exhibit: Exhibit
    table: Path
    plot: Path


def join_exhibits(runs: Sequence[Run], folder: Path, outputs: Outputs) -> list[Joined]:
    """Write each curve that all runs have: a panel for each value of the first swept key, a line per run."""
    from morphotex.report.exhibit_plots import exhibit_plot

    joined = []
    for name, curve in runs[0].record.curves.items():
        if not all(name in run.record.curves for run in runs):
            continue
        keys = list(runs[0].record.settings.swept)
        table = pd.concat([_labelled(run, name, keys) for run in runs], ignore_index=True)
        plot = replace(curve.plot, series="run", panel=keys[0] if len(keys) > 1 else None)
        lines = table[keys[1:] or keys].agg(" ".join, axis=1)
        exhibit = Exhibit(name, curve.title, table.assign(run=lines), plot=plot)
        joined.append(Joined(exhibit, folder / f"{name}.csv", folder / f"{name}.svg"))
        outputs.write_table(joined[-1].table, table)
        outputs.write(joined[-1].plot, exhibit_plot(exhibit).render())
    return joined


def _labelled(run: Run, name: str, keys: list[str]) -> pd.DataFrame:
    table, swept = pd.read_csv(run.file(f"{name}.csv")), run.record.settings.swept
    values = {key: str(swept[key]).replace("'", "").replace(" ", "") for key in keys}
    return table.assign(**values)[[*keys, *table]]
