"""``segment=model``: put a trained segmenter or detector, at a fixed version, in front of a classifier."""

from morphotex.config.recipe import Chain, Recipe
from morphotex.data.dataset import Dataset
from morphotex.errors import ConfigError, InputError, VerificationError
from morphotex.extraction.extractor import Extractor
from morphotex.workflows.loading import load_version
from morphotex.workflows.workspace import Workspace

_OPTION = "model"


def pinned(workspace: Workspace, extractor: Extractor, dataset: Dataset, recipe: Recipe) -> Recipe:
    """Load any model that the recipe names into the catalog; return the recipe with its version and hash."""
    chains = (recipe.chain("segment"), *recipe.alternatives.get("segment", ()))
    stage = next((stage for chain in chains for stage in chain if stage.name == _OPTION), None)
    if stage is None:
        return recipe
    if not recipe.chain("descriptor") or not stage.params.get("model") or stage.space:
        raise ConfigError(
            "segment=model goes in front of a classifier, with one model: segment.model=NAME/VERSION."
        )
    version = workspace.registry.resolve(stage.params["model"])
    if stage.params.get("digest") not in (None, version.digest):
        raise VerificationError(f"{version} is not the model that this recipe was pinned to.")
    if not (saved := load_version(workspace, version)).model.predictor.locates:
        raise ConfigError(
            f"{version} finds no objects. segment.model needs one trained with task=segment or detect."
        )
    if seen := saved.seen(extractor, dataset):
        raise InputError(
            f"{version} was trained on {len(seen)} of these samples or their groups, such as "
            f"'{dataset.ids[min(seen)]}', so the score would be too good. Train it on other patients."
        )
    # A recipe that is pinned already was checked by whoever pinned it.
    if not stage.params.get("digest") and (unchecked := saved.unchecked(dataset)):
        raise InputError(unchecked)

    def pin(chain: Chain) -> Chain:
        return tuple(
            s.given(model=str(version), digest=version.digest) if s.name == _OPTION else s for s in chain
        )

    alternatives = {g: tuple(map(pin, c)) if g == "segment" else c for g, c in recipe.alternatives.items()}
    workspace.catalog.pinned[version.digest] = saved.model
    return recipe.with_chain("segment", pin(chains[0])).replace(alternatives=alternatives)
