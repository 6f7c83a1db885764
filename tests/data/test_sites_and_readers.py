from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from morphotex.data.kept_samples import KeptSamples
from morphotex.data.options import DataOptions
from morphotex.data.tables.readers import classes_called
from morphotex.errors import ConfigError, InputError
from morphotex.study.pairing import sample_table
from tests.data.files import finding, read, write


@pytest.fixture
def table():
    labels = ["well", "ill"] * 12
    return pd.DataFrame(
        {
            "file": [f"{'abcdef'[n % 6]}{n * 37}.png" for n in range(24)],
            "label": labels,
            "centre_id": [f"C{n // 2}" for n in range(24)],
            "diagnosis": labels,
            "Dr B": ["ill", "", "well"] * 8,
            "size": np.random.default_rng(0).normal(size=24).round(3),
        }
    )


def saved(folder, table, layout="features", **options):
    table.to_csv(folder / "labels.csv", index=False)
    if layout == "features":
        return replace(read(folder / "labels.csv", **options), options=DataOptions(**options))
    write(folder, table["label"] + "/" + table["file"])
    return read(folder, **options, **({"labels": folder / "labels.csv"} if layout == "labels" else {}))


@pytest.mark.parametrize("layout", ["features", "labels", "found"])
@pytest.mark.parametrize("reader", ["diagnosis, dr b", ("diagnosis", "Dr B")])
def test_sites_and_readers_are_no_label_group_feature_or_subgroup(tmp_path, table, layout, reader):
    data = saved(tmp_path, table, layout, site="Centre ID", reader=reader)
    rows = table.set_index("file").loc[[name.rpartition("/")[2] for name in data.ids]]
    assert data.labels.tolist() == rows["label"].tolist()
    assert data.sites.tolist() == rows["centre_id"].tolist()
    assert [sample.calls for sample in data.samples] == rows[["diagnosis", "Dr B"]].to_dict("records")
    assert len(set(data.groups)) == 24
    assert {name for sample in data.samples for name in sample.extras} <= {"size"}
    assert not data.table or [column.name for column in data.table.columns] == ["size"]


def test_a_run_keeps_them(tmp_path, table):
    data = saved(tmp_path, table, "labels", site="centre_id", reader="Dr B")
    KeptSamples.of(data, tmp_path).save(tmp_path / "kept.json")
    kept = KeptSamples.load(tmp_path / "kept.json").samples
    assert [(s.site, s.calls) for s in kept] == [(s.site, s.calls) for s in data.samples]
    stored = sample_table(data, np.zeros(24)).sort_values("site")
    assert stored["site"].tolist() == sorted(table["centre_id"])
    assert stored["reader.Dr B"].value_counts().to_dict() == {"ill": 8, "": 8, "well": 8}


def test_spellings_of_a_site_are_one_site_and_numbers_stay_apart(tmp_path, table):
    names = ["St Mary's", "St Mary's", "ST. MARYS", "Zürich", "Zürich", "zurich", "1-11", "11-1"]
    data = saved(
        tmp_path,
        table.assign(centre_id=[*names, "n/a", "unknown", "", "-"] * 2),
        label="label",
        site="centre_id",
    )
    assert data.sites[:12].tolist() == ["St Mary's"] * 3 + ["Zürich"] * 3 + ["1-11", "11-1"] + [""] * 4
    assert "'zurich' as 'Zürich'" in finding(data, "spelling").message


def test_a_row_with_no_label_does_not_shift_the_others(tmp_path, table):
    table.loc[0, "label"] = ""
    data = saved(tmp_path, table, label="label", site="centre_id")
    assert data.sites.tolist() == table["centre_id"][1:].tolist()


def test_a_case_takes_the_site_and_the_call_from_any_of_its_rows(tmp_path, table):
    table = table.assign(lesion=[f"L{n % 12}" for n in range(24)])
    table.loc[12:, ["centre_id", "diagnosis"]] = ""
    table.loc[12, "centre_id"] = "elsewhere"
    options = {"case": "lesion", "site": "centre_id", "reader": "diagnosis"}
    cases = {
        s.id: (s.site, s.calls["diagnosis"]) for s in saved(tmp_path, table, "labels", **options).samples
    }
    assert (cases["L0"], cases["L3"]) == (("", "well"), ("C1", "ill"))
    table.loc[15, "diagnosis"] = "well"
    with pytest.raises(InputError, match="'diagnosis' has several calls for 'L3': ill, well"):
        saved(tmp_path, table, "labels", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "label", "reader": "label"}, "is the label, so --reader"),
        ({"label": "label", "site": "label"}, "is the label, so --site"),
        ({"reader": "diagnosis", "columns": "size,diagnosis"}, "reader's calls, so --columns"),
        ({"reader": "diagnosis", "group": "diagnosis"}, "reader's calls, so --group"),
        ({"reader": "diagnosis,blank"}, "'blank' of 'labels.csv' has no call"),
        ({"reader": "diagnosis", "site": "blank"}, "gives no sample a site"),
    ],
)
def test_a_column_that_cannot_serve_is_refused(tmp_path, table, options, message):
    with pytest.raises((ConfigError, InputError), match=message):
        saved(tmp_path, table.assign(blank=""), "labels", **options)


@pytest.mark.parametrize(
    ("classes", "calls", "options", "meant"),
    [
        (["ill", "well"], ["ILL", "Well."], {}, ["ill", "well"]),
        (["0", "1"], ["1.0", "no", "TRUE"], {}, ["1", "0", "1"]),
        (["ill", "well"], ["sick", "well"], {"classes": {"sick": "ill"}}, ["ill", "well"]),
        (["ill", "well"], ["other", "well"], {"omit": ("other",)}, ["other", "well"]),
    ],
)
def test_calls_are_spelled_as_the_classes_are(tmp_path, table, classes, calls, options, meant):
    data = saved(tmp_path, table.assign(diagnosis=np.resize(calls, 24)), reader="diagnosis", **options)
    spelled = classes_called(data, classes, data.options.omit)
    assert [spelled[s.calls["diagnosis"]] for s in data.samples[: len(calls)]] == meant


def test_a_call_that_is_no_class_is_named(tmp_path, table):
    table.loc[[1, 5], "diagnosis"] = "unsure", "il"
    with pytest.raises(InputError, match=r"'diagnosis' calls 'b37.png' 'unsure', which is no class.*for il"):
        classes_called(saved(tmp_path, table, reader="diagnosis"), ["ill", "well"])
