"""A plain statement of how far a score can be believed."""

from morphotex.data.findings import Kind
from morphotex.study.result import Result

_WIDE = 0.2
#: The findings that put a score in doubt, the gravest first.
_DOUBTS: dict[Kind, str] = {
    "shortcut": "the audit found a shortcut that gives the class away",
    "forgotten_group": "the same patient or source seems to lie on both sides of the split",
}
_CAUTIONS: dict[Kind, str] = {
    "metadata": "The classes also differ in where their files come from.",
    "weak_subgroup": "It does clearly worse on a subgroup.",
}


def verdict(result: Result) -> str:
    """Say what the score and the findings amount to."""
    score, kinds = result.score, {finding.kind for finding in result.findings}
    is_wide = score.high - score.low > _WIDE * score.scale
    if score.higher_is_better and score.chance >= 1:
        return "The data holds one class, so the score is only the share of it that was recognised."
    if not score.beats_chance:
        more = " More samples may show one." if is_wide else ""
        return f"No evidence of signal: the interval reaches chance.{more}"
    if doubts := [reason for kind, reason in _DOUBTS.items() if kind in kinds]:
        return (
            f"Do not rely on this score: {', and '.join(doubts)}. Follow the finding's advice and run again."
        )
    metric = result.main_metric.replace("_", " ")
    sentences = [
        f"Better than chance: expect {metric} of {score.low:.2f} to {score.high:.2f} on new data like this."
    ]
    if is_wide:
        sentences.append("More independent samples would narrow that.")
    return " ".join(sentences + [caution for kind, caution in _CAUTIONS.items() if kind in kinds])
