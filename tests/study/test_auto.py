from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from tests.studies import cross_validated, texture_folder


def test_every_trial_runs_and_a_default_that_is_not_beaten_stays(tmp_path):
    data, small = (
        texture_folder(tmp_path, count=6),
        ("evaluation.folds=2", "search.folds=2", "search.trials=9"),
    )
    result = cross_validated(data, "experiment=auto", *small, tune=True)
    assert {trial.state for trial in result.trials} <= {"complete", "pruned"}
    for searched in ("preprocess", "segment", "descriptor.blocks", "classifier"):
        assert len({trial.params[searched] for trial in result.trials}) > 1
    (default,) = resolve([], Catalog())
    assert result.model.recipe.key() == default.recipe.with_chain("pool", ()).key()
