"""``segment=model``: put a trained segmenter or detector, at a fixed version, in front of a classifier."""

from dataclasses import replace

from morphotex.errors import ConfigError, InputError, VerificationError
from morphotex.model.features import FeatureStore
from morphotex.model.recipe import Chain, Recipe
from morphotex.workflows.loading import load_version
from morphotex.workflows.workspace import Workspace

_OPTION = "model"


def pinned(workspace: Workspace, store: FeatureStore, recipe: Recipe) -> tuple[FeatureStore, Recipe]:
    """Return the store with the recipe's finder, and the recipe with that finder's version and hash."""
    chains = (recipe.chain("segment"), *recipe.alternatives.get("segment", ()))
    stage = next((stage for chain in chains for stage in chain if stage.name == _OPTION), None)
    if stage is None:
        return store, recipe
    if recipe.task.name != "classify" or not stage.params.get("model") or stage.space:
        raise ConfigError(
            "segment=model goes in front of a classifier, with one model: segment.model=NAME/VERSION."
        )
    version = workspace.registry.resolve(stage.params["model"])
    if stage.params.get("digest") not in (None, version.digest):
        raise VerificationError(f"{version} is not the model that this recipe was pinned to.")
    if version.run.record.settings.recipe.task.name == "classify":
        raise ConfigError(
            f"{version} is a classifier. segment.model needs one trained with task=segment or detect."
        )
    saved = load_version(workspace, version)
    if seen := saved.seen(store):
        raise InputError(
            f"{version} was trained on {len(seen)} of these samples or their groups, such as "
            f"'{store.dataset.ids[min(seen)]}', so the score would be too good. Train it on other patients."
        )

    def pin(chain: Chain) -> Chain:
        return tuple(
            s.given(model=str(version), digest=version.digest) if s.name == _OPTION else s for s in chain
        )

    alternatives = {g: tuple(map(pin, c)) if g == "segment" else c for g, c in recipe.alternatives.items()}
    recipe = recipe.with_chain("segment", pin(chains[0])).but(alternatives=alternatives)
    return replace(store, finder=saved.model), recipe
