"""Bring the content of an earlier bundle to the present format."""

from typing import Any

from morphotex.descriptors.networks.hub import DINOV2_SMALL
from morphotex.masks.legend import NUMBERED
from morphotex.model.prevalence import UNADJUSTED

#: Format 1 split what these classes hold into parameters and state.
_CLASSES = {
    "model.ClassifierHead": "class_predictor",
    "model.DetectorHead": "box_predictor",
    "model.Front": "feature_pipeline",
    "model.Novelty": "novelty",
    "model.SegmenterHead": "mask_predictor",
}
_FIELDS = {"front_": "pipeline_", "sensitivity": None}


def from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Return a model's content with the names of format 2."""
    recipe, predictor, novelty = content["recipe"], _object(content["head"]), _object(content["novelty"])
    if novelty:
        novelty["state"].setdefault("used_", [])
    if predictor["class"] == "class_predictor":
        recipe, predictor["state"]["prevalence_"] = classifier_recipe_from_format_1(recipe), None
    decoding = dict(content["decoding"]["dict"])
    if "mask" in content["needs"] and not decoding["mask_legend"]["tuple"]:  # It took 255 for an object.
        decoding["mask_legend"] = {"tuple": [{"tuple": list(entry)} for entry in NUMBERED]}
    return {key: content[key] for key in ("needs", "columns")} | {
        "decoding": {"dict": [list(item) for item in decoding.items()]},
        "recipe": recipe,
        "weights": content["fingerprints"],
        "predictor": predictor,
        "novelty": novelty,
        "covariates": [[], None],
        "reading": {},
        "pinned": content["finder"] and from_format_1(content["finder"]),
    }


def classifier_recipe_from_format_1(recipe: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gave probabilities as the classifier did, which with ``balanced`` is near equal shares."""
    task = recipe["task"]
    return recipe | {
        "task": task | {"params": task["params"] | {"prevalence": UNADJUSTED}},
        "stages": {group: list(map(_stage, chain)) for group, chain in recipe["stages"].items()},
    }


def _stage(stage: dict[str, Any]) -> dict[str, Any]:
    """Format 1 read every pretrained network as DINOv2 is read."""
    params = stage["params"]
    if params.keys() - {"masks"} == {"model", "size", "device"} and params["model"] != DINOV2_SMALL:
        return stage | {"params": params | {"legacy": True}}
    return stage


def _object(tree: Any) -> Any:
    if not isinstance(tree, dict) or tree.get("class") not in _CLASSES:
        return tree
    fields = ((_FIELDS.get(key, key), value) for key, value in (tree["params"] | tree["state"]).items())
    state = {f"{key.removesuffix('_')}_": _object(value) for key, value in fields if key}
    return {"class": _CLASSES[tree["class"]], "params": {}, "state": state}
