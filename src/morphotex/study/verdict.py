"""One plain sentence on how far a score can be believed."""

from morphotex.study.result import Result


def verdict(result: Result) -> str:
    """Say what the score and the findings amount to."""
    if not result.score.low > result.score.chance:
        return "No evidence of signal: the interval reaches chance."
    return "The model does better than chance."
