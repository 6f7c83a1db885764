"""A plain statement of how far a score can be believed."""

from collections.abc import Iterable

from morphotex.data.findings import Finding, Kind
from morphotex.study.result import Result

DO_NOT_RELY = "Do not rely on this score"
_WIDE = 0.2
#: The findings that put a score in doubt, the gravest first.
_DOUBTS: dict[Kind, str] = {
    "stale_features": "the model was fitted on features that its files no longer give",
    "shortcut": "the audit found a shortcut that gives the class away",
    # Runs of format 1 have this. Such samples are now grouped before training.
    "forgotten_group": "the same patient or source seems to lie on both sides of the split",
    "few_groups": "the samples come from too few patients or sources",
}
_CAUTIONS: dict[Kind, str] = {
    "ungrouped": "Samples that seem to be related were not kept together, so expect less on new patients.",
    "site": "The site alone tells part of the class, so see the score within sites.",
    "size_alone": "It is not shown to beat the object's size alone.",
    "marks": "Marks that give the class away were seen in this data, and some may remain.",
    "metadata": "The classes also differ in where their files come from.",
    "overlap_unchecked": "The data could not be checked for overlap with the training data.",
    "weak_subgroup": "It does clearly worse on a subgroup.",
}


def doubts(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings for which a score cannot be relied on, the gravest first."""
    order = list(_DOUBTS)
    return sorted((each for each in findings if each.kind in order), key=lambda each: order.index(each.kind))


def verdict(result: Result) -> str:
    """Say what the score and the findings amount to."""
    score, kinds = result.score, {finding.kind for finding in result.findings}
    is_wide = score.high - score.low > _WIDE * score.scale
    if score.higher_is_better and score.chance >= 1:
        return "The data holds one class, so the score is only the share of it that was recognised."
    if reasons := [reason for kind, reason in _DOUBTS.items() if kind in kinds]:
        return f"{DO_NOT_RELY}: {', and '.join(reasons)}. Follow the finding's advice and run again."
    if not score.beats_chance:
        more = " More samples may show one." if is_wide else ""
        return f"No evidence of signal: the interval reaches chance.{more}"
    metric = result.main_metric.replace("_", " ")
    ends = " to ".join(f"{end:.{score.decimals(2)}f}" for end in (score.low, score.high))
    sentences = [f"Better than chance: expect {metric} of {ends} on new data like this."]
    if is_wide:
        sentences.append("More independent samples would narrow that.")
    if result.holds_out_sites:
        sentences.append("That is for these sites together; a new one may differ as much as they do.")
    return " ".join(sentences + [caution for kind, caution in _CAUTIONS.items() if kind in kinds])
