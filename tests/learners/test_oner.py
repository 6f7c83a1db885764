import numpy as np
from sklearn.datasets import load_iris

from morphotex.learners import OneRClassifier
from tests.learners import weather
from tests.learners.mixed_tables import kidney_table


def test_weather_is_decided_by_outlook():
    model = OneRClassifier(balanced=False).fit(weather.X, weather.Y, columns=weather.COLUMNS)
    assert model.feature_ == 0
    assert (model.predict(weather.X) == weather.Y).sum() == 10
    assert model.rules()[0] == "IF outlook = overcast THEN yes (support 44%, 4 of 9; confidence 100%, 4 of 4)"


def test_iris_cuts_are_wekas_and_belong_to_the_upper_interval():
    X, y = load_iris(return_X_y=True)
    model = OneRClassifier().fit(X, y)
    assert sorted(model.wording_) == ["0.8 <= x3 < 1.75", "x3 < 0.8", "x3 >= 1.75"]
    assert (model.predict(X) == y).sum() == 144
    assert model.predict([[0, 0, 0, 0.8], [0, 0, 0, 1.75]]).tolist() == [1, 2]


def test_an_unseen_value_gets_the_majority():
    model = OneRClassifier(balanced=False).fit(weather.X, weather.Y, columns=weather.COLUMNS)
    assert model.predict([[9, 0, 0, 0], weather.day("?hhT")]).tolist() == ["yes", "yes"]


def test_a_class_smaller_than_a_bucket_still_gets_its_interval():
    X, y = np.arange(50.0)[:, None], np.arange(50) < 3
    assert OneRClassifier().fit(X, y).score(X, y) == 1


def test_kidney_rule_is_wekas(real_data):
    X, y, columns = kidney_table(real_data)
    model = OneRClassifier(balanced=False).fit(X, y, columns=columns)
    rules = {rule.split(" (")[0] for rule in model.rules()}
    assert rules == {
        "IF hemo < 13.25 THEN ckd",
        "IF hemo >= 13.25 THEN notckd",
        "IF hemo is missing THEN ckd",
    }
    assert (model.predict(X) == y).sum() == 370
