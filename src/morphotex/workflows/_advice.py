"""Say when another recipe is worth trying."""

from morphotex.data.findings import Finding
from morphotex.study.result import Result
from morphotex.study.verdict import doubts

#: Closer to a perfect score than this share of the way from chance, a network had little left to add.
_LEAST_ROOM = 0.1


def try_best(result: Result) -> Finding | None:
    """Point to ``experiment=best`` where the default finds a signal in pictures, and leaves room."""
    score, dataset = result.score, result.dataset
    is_default = [stage.name for stage in result.recipe.chain("descriptor")] == ["standard"]
    # It gained little with masks, and was not measured on volumes, channels or drawn samples.
    is_other = dataset.has_masks or dataset.decoding.shape or dataset.decoding.channels
    is_drawn = any(finding.kind == "embedded_sample" for finding in result.findings)
    if not is_default or is_other or is_drawn or not score.beats_chance or doubts(result.findings):
        return None
    room = (1 - score.value) / (1 - score.chance) if score.higher_is_better else score.value / score.chance
    if room < _LEAST_ROOM:
        return None
    return Finding(
        "note",
        "On pictures with a score like this, experiment=best often adds a few points. It downloads a "
        "pretrained network once (88 MB), and is slower.",
    )
