from tests.studies import cross_validated

ONE_RUN = ("experiment=mammogram", "classifier=garm", "clean=none")


def test_the_mammogram_recipe_measures_supplied_masks():
    result = cross_validated(None, *ONE_RUN)
    assert (result.model.recipe.stage("segment"), result.model.needs) == (None, ("mask", "region"))
    assert result.score.low > 0.5


def test_the_mammogram_recipe_outlines_mias_regions_itself_and_keeps_patients_whole(real_data):
    result = cross_validated(real_data / "mias", "data=mias", *ONE_RUN)
    assert result.model.recipe.stage("segment").name == "otsu"
    patients = (result.outcomes["sample"].str[3:6].astype(int) + 1) // 2
    assert len(patients) == 119
    assert result.outcomes.groupby(patients)["fold"].nunique().max() == 1


def test_the_kidney_recipe_finds_the_embedded_lesions():
    small = ("preprocess.steps=5", "detector.rounds=40", "detector.mining_passes=0", "evaluation.folds=2")
    score = cross_validated(None, "experiment=kidney_lesions", "detector=hog", *small).score
    assert score.low > score.chance + 0.1
