"""Which stages the chain has, given what marks the objects."""

from collections.abc import Sequence

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.config.stages import default_stage
from morphotex.data.dataset import Dataset
from morphotex.errors import ConfigError
from morphotex.segmentation.trained import TrainedSegmenter

_CLASSIFYING = ("descriptor", "select", "classifier")
#: Points give no outlines to learn from, so their objects are found by this segmenter.
_UNTRAINED = "auto"


def suited_stages(recipe: Recipe, dataset: Dataset, stated: Sequence[str], catalog: Catalog) -> Recipe:
    """Keep the segmenter for masks and points, or the detector for boxes; and the classifier for classes."""
    marks = any(sample.boxes for sample in dataset.samples)
    detects = has_boxes(dataset) and not dataset.has_masks and "segment" not in stated
    idle = dict.fromkeys(["segment"] if detects else ["detector"], "a segmenter finds the objects")
    if marks and not (detects or dataset.has_masks or "segment" in stated):
        recipe = recipe.with_chain("segment", [default_stage("segment", _UNTRAINED, catalog)])
        recipe = recipe if recipe.search else recipe.fixed()
    # With no masks, the classifier also rejects false alarms.
    if dataset.has_masks and not dataset.object_classes:
        why = "the objects are of one kind. Give their classes with --mask-classes or --regions"
        idle |= dict.fromkeys(_CLASSIFYING, why)
    if group := next((group for group in stated if group in idle), None):
        raise ConfigError(f"'{group}' would do nothing, as {idle[group]}. Otherwise remove that override.")
    recipe = recipe.only(recipe.stages.keys() - idle.keys())
    if any(stage.name != "sum" for stage in recipe.chain("pool")) or "pool" in recipe.alternatives:
        raise ConfigError("task=instances adds up the counts of a case's images. Remove the 'pool' override.")
    if not detects:
        _require_segmenter(recipe, catalog, can_learn=dataset.has_masks or not marks)
    return recipe


def has_boxes(dataset: Dataset) -> bool:
    """Say whether boxes mark the objects, and not points."""
    return any(top < bottom for sample in dataset.samples for _, (top, _, bottom, _) in sample.boxes)


def _require_segmenter(recipe: Recipe, catalog: Catalog, *, can_learn: bool) -> None:
    for chain in recipe.alternatives.get("segment", [recipe.chain("segment")]):
        if not chain or chain[0].name == "model":
            raise ConfigError(
                f"task=instances needs a segmenter of its own, such as segment={_UNTRAINED}. "
                "To score a saved one, use `morphotex evaluate`."
            )
        if not can_learn and issubclass(catalog.stage_class("segment", chain[0].name), TrainedSegmenter):
            raise ConfigError(
                f"segment={chain[0].name} learns from outlines. Give them with --masks, or use "
                f"segment={_UNTRAINED}."
            )
