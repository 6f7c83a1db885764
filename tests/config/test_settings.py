import pytest

from morphotex.config.catalog import Catalog
from morphotex.config.options import describe_options
from morphotex.config.recipe import Dimension, Recipe
from morphotex.config.settings import resolve
from morphotex.errors import ConfigError

CATALOG = Catalog()
TASK_OF = {"regressor": ["task=regress"], "detector": ["task=detect"]}


def one(*overrides, catalog=CATALOG, **options):
    (settings,) = resolve(overrides, catalog, **options)
    return settings


@pytest.mark.parametrize(
    ("overrides", "advice"),
    [
        (["clasifier=svm"], "Did you mean 'classifier'"),
        (["classifier=smv"], "Did you mean 'svm'"),
        (["classifier=rvm", "classifier.widht=2"], "Did you mean 'width'"),
        (["+sede=3"], "Did you mean 'seed'"),
        (["search.trails=3"], "Did you mean 'trials'"),
        (["search.sampler=tep"], "Did you mean 'tpe'"),
        (["experiment=wsate"], "Did you mean 'waste'"),
        (["classifier=rvm", "classifier.width=-1"], "cannot be -1. Input should be greater"),
        (["clean.k=3"], "because clean=none"),
        (["seed=one"], "whole number"),
        (["classifier=[rvm,svm]"], "classifier=rvm,svm"),
        (["classifier._target_=os.system"], "no parameter '_target_'"),
        (["classifier=svm", "classifier.C=interval(1,10)"], "only `tune`"),
        (["descriptor=lbp(", "seed=1"], "Cannot read the override"),
        (["seed=range(1,5,0)"], "step"),
        (["photos"], "after --data"),
        (["seed=range(0,600)"], "limit is 500"),
        (["detector=hog"], "has no 'detector' stage"),
    ],
)
def test_a_mistake_gets_advice(overrides, advice):
    with pytest.raises(ConfigError, match=advice):
        resolve(overrides, CATALOG)


@pytest.mark.parametrize("group", describe_options(CATALOG))
def test_every_option_composes_and_is_described(group):
    for name, headline in describe_options(CATALOG, group)[group].items():
        assert headline, name
        recipe = one(*TASK_OF.get(group, ()), f"{group}={name}", tune=True).recipe
        assert Recipe.model_validate_json(recipe.model_dump_json()) == recipe


def test_a_sweep_is_the_product_without_repeats():
    sweep = resolve(["classifier=rvm,svm", "classifier.C=1,10"], CATALOG)
    chosen = [
        (s.recipe.stage("classifier").name, s.recipe.stage("classifier").params.get("C")) for s in sweep
    ]
    assert chosen == [("rvm", None), ("svm", 1), ("svm", 10)]


def test_in_tune_a_sweep_is_searched_and_a_plain_value_is_pinned():
    recipe = one(
        "classifier=svm", "classifier.C=tag(log,interval(1,50))", "classifier.width=2", tune=True
    ).recipe
    stage = recipe.stage("classifier")
    assert stage.space == {"C": Dimension(low=1, high=50, log=True)}
    assert stage.params["width"] == 2


def test_joined_descriptors_keep_their_order_and_their_own_settings():
    recipe = one("descriptor=[ltp,lbp]", "descriptor.points=16", "descriptor.lbp.radius=2").recipe
    found = [
        (stage.name, stage.params["points"], stage.params["radius"]) for stage in recipe.chain("descriptor")
    ]
    assert found == [("ltp", 16, 1), ("lbp", 16, 2)]


def test_a_user_can_replace_any_part_of_an_experiment():
    recipe = one("experiment=waste", "preprocess=none", "classifier=logistic").recipe
    assert str(recipe) == "mltrp > mean_extremes > logistic"


def test_a_workspace_file_wins_over_ours(tmp_path):
    (tmp_path / "conf" / "classifier").mkdir(parents=True)
    (tmp_path / "conf" / "classifier" / "svm.yaml").write_text(
        "_target_: morphotex.learners.SVMClassifier\nC: 77\n"
    )
    assert one("classifier=svm", catalog=Catalog(tmp_path)).recipe.stage("classifier").params == {"C": 77}


def test_own_data_is_not_read_with_a_sample_s_presets():
    assert one(own_data=True).data.name == "folder"
    assert one("data=busi", own_data=True).data.name == "busi"


EXPERIMENT = (
    "# @package _global_\n# Für Zellen.\ndefaults:\n  - override /descriptor: lbp\noverrides:\n  -"
    " descriptor.radius=2\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("mine.yaml", EXPERIMENT.encode(encoding)) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        ("mine.yaml", EXPERIMENT.replace("\n", "\r\n").encode()),
        ("mine.yaml", EXPERIMENT.partition("\n")[2].encode()),
        ("mine.yaml", EXPERIMENT.replace("overrides:\n  -", "overrides:").encode()),
        ("mine.yml", EXPERIMENT.encode()),
        ("mine.yaml", EXPERIMENT.replace(" ", "\xa0").encode()),
    ],
    ids=["bom", "utf-16", "cp1252", "crlf", "no header", "one override", "yml", "pasted"],
)
def test_an_experiment_is_read_as_people_save_it(tmp_path, name, content):
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments" / name).write_bytes(content)
    stage = one("experiment=mine", catalog=Catalog(tmp_path)).recipe.stage("descriptor")
    assert (stage.name, stage.params["radius"]) == ("lbp", 2)


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("data.classes={bénin:b,злокачественный:maligne é}", {"bénin": "b", "злокачественный": "maligne é"}),
        ("data.classes={1.10:01,1.1:1e3,true:NaN}", {"1.10": "01", "1.1": "1e3", "true": "NaN"}),
        (
            "data.classes={\"Crohn's (CD)\":'a, b', '1,000':_U000041}",
            {"Crohn's (CD)": "a, b", "1,000": "_U000041"},
        ),
        ("data.omit=[良性,2.50,False,'a,b']", ["良性", "2.50", "False", "a,b"]),
        ("data.label=Größe_µm", "Größe_µm"),
        ("data.label=null", None),
        ("data.smallest_class=12", 12),
    ],
)
def test_names_in_an_override_are_text_in_any_script(override, value):
    assert one(override).data.params[override[5:].partition("=")[0]] == value


@pytest.mark.parametrize("name", ["größe", "данные 2", "2024", "it's"])
def test_a_config_file_may_have_any_name_and_its_class_names_are_text(tmp_path, name):
    (tmp_path / "conf/data").mkdir(parents=True)
    (tmp_path / "experiments").mkdir()
    text = "classes:\n  yes: 1.10\n  010: no\nomit: [off, 2.50]\npositive: true\ninfer_groups: no\n"
    (tmp_path / f"conf/data/{name}.yaml").write_text(text, "utf-8")
    (tmp_path / "experiments/étude.yaml").write_text(f"defaults:\n  - override /data: {name!r}\n", "utf-8")
    expected = {
        "classes": {"yes": "1.10", "010": "no"},
        "omit": ["off", "2.50"],
        "positive": "true",
        "infer_groups": False,
    }
    for override in (f'data="{name}"' if "'" in name else f"data={name}", "experiment=étude"):
        data = one(override, catalog=Catalog(tmp_path)).data
        assert (data.name, data.params) == (name, expected)


def test_a_config_file_that_is_no_yaml_is_refused_with_its_line(tmp_path):
    (file := tmp_path / "experiments" / "mine.yaml").parent.mkdir()
    file.write_text("seed: '12'\nevaluation:\n\tfolds: 4\n")
    with pytest.raises(ConfigError, match=r"mine\.yaml', line 3, '\\tfolds: 4'.* not tabs"):
        one("experiment=mine", catalog=Catalog(tmp_path))
    file.write_text(file.read_text().replace("\t", "  "))
    assert one("experiment=mine", catalog=Catalog(tmp_path)).recipe.seed == 12
