"""A measured score, and what a task's scores of one set of outcomes offer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from morphotex.writing import decimals


@dataclass(frozen=True)
class Metric:
    """A value with its 95% interval, its sample count, and the baseline that ignoring the input scores.

    NaN is undefined.
    """

    value: float
    low: float
    high: float
    n: int
    chance: float
    higher_is_better: bool = True

    def __str__(self) -> str:
        places = self.decimals()
        return f"{self.value:.{places}f} (95% interval {self.low:.{places}f} to {self.high:.{places}f})"

    def decimals(self, least: int = 3) -> int:
        """Return how many decimals show it. An error may be in very small units."""
        return decimals(self.scale, least=least)

    @property
    def sign(self) -> int:
        """The factor by which more is better."""
        return 1 if self.higher_is_better else -1

    @property
    def scale(self) -> float:
        """The size against which differences are judged: 1 for a share, and for an error its baseline."""
        return 1 if self.higher_is_better else max(self.chance, self.high)

    @property
    def worst(self) -> float:
        """The worse end of the interval."""
        return self.low if self.higher_is_better else self.high

    @property
    def poor(self) -> str:
        """The words in front of a poor value."""
        return "only" if self.higher_is_better else "as high as"

    @property
    def beats_chance(self) -> bool:
        return self.sign * (self.worst - self.chance) > 0

    def falls_short_of(self, value: float) -> bool:
        """Say whether the whole interval is worse than ``value``."""
        return self.high < value if self.higher_is_better else self.low > value


UNDEFINED = Metric(np.nan, np.nan, np.nan, 0, np.nan)


def table_row(
    outcomes: pd.DataFrame, metrics: Mapping[str, Metric], names: Sequence[str]
) -> dict[str, float]:
    """Return the size of ``outcomes``, and the metrics ``names`` as columns. The first is the main one."""
    row: dict[str, float] = {"n": len(outcomes), "groups": outcomes["group"].nunique()}
    for name in names:
        metric, prefix = metrics.get(name, UNDEFINED), "" if name == names[0] else f"{name}_"
        row |= {name: metric.value, f"{prefix}low": metric.low, f"{prefix}high": metric.high}
    return row | {"chance": metrics.get(names[0], UNDEFINED).chance}


class Scores:
    """The metrics of a table of outcomes. ``positive`` is the class that matters most, if one was named."""

    #: The direction of the main metric.
    higher_is_better: ClassVar[bool] = True
    #: How many classes a draw of the bootstrap must hold.
    strata = 1
    #: The metrics beside the main one in which a run's own tables give paired differences.
    also_compared: ClassVar[tuple[str, ...]] = ()
    #: The metric by which a subgroup is called weak, if the main one also depends on its mix of labels.
    for_subgroups: ClassVar[str | None] = None
    #: Those of them that a bare answer, such as a reader's call, does not have.
    of_probabilities: ClassVar[tuple[str, ...]] = ()

    def __init__(self, outcomes: pd.DataFrame, positive: str | None = None) -> None:
        self.outcomes = outcomes
        self.positive = positive

    @classmethod
    def sign(cls) -> int:
        """Return the factor by which more of the main metric is better."""
        return 1 if cls.higher_is_better else -1

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        """Return the main metric for each row of (draws, samples) weights; NaN where it is undefined."""
        raise NotImplementedError

    def measure(self, name: str, weights: np.ndarray) -> np.ndarray:
        """Return any one of `metrics` for each row of weights, as `weighted` does the main one."""
        raise NotImplementedError

    def grain(self, name: str | None) -> float:
        """Return how far one more group in each class could move a metric; by default the main one."""
        return 0

    def metrics(self) -> dict[str, Metric]:
        """Return every metric, the main one first. The outcomes must have a ``group`` column."""
        raise NotImplementedError

    def key_metrics(self) -> list[str]:
        """Return the few metrics beside the main one that a table of sites or readers shows."""
        return list(self.also_compared)

    def sole_metrics(self) -> list[str]:
        """Return those that such a table must also show for these outcomes, as they support no others."""
        return []

    def supported(self) -> dict[str, Metric]:
        """Return `metrics`, less those that mean nothing on these outcomes, as when they hold one class."""
        return self.metrics()

    def main(self) -> Metric:
        """Return the first of `metrics`, which may be much quicker than all."""
        return next(iter(self.metrics().values()))

    def value(self, name: str | None = None) -> float:
        """Return a metric's value alone; by default the main one's."""
        evenly = np.ones((1, len(self.outcomes)))
        with np.errstate(divide="ignore", invalid="ignore"):
            return float((self.measure(name, evenly) if name else self.weighted(evenly))[0])
