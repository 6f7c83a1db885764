import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import morphotex
from morphotex.errors import InputError
from tests.data.files import finding, write
from tests.fluorescence import NAMES, assay, field, save
from tests.io.test_tiff import saved
from tests.studies import cross_validated

NEW = field("nucleus", 99)[0]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return cross_validated(assay(tmp_path_factory.mktemp("assay"), "{n}_{}.tif"))


def answer(model, inputs, **options):
    (found,) = model.predict(inputs, **options)
    return found


def test_each_channel_has_its_own_scaling_and_blocks(result):
    decoding = result.model.decoding
    tops = {name: high for name, (_, high) in zip(decoding.channels, decoding.channel_scalings, strict=True)}
    assert tops["GFP"] < 1100 < tops["actin"] < 4100 < tops["DAPI"]
    assert (result.outcomes["predicted"] == result.dataset.labels).all()
    assert len(result.dataset) == 16


def test_channels_are_matched_by_name_however_they_come(result, tmp_path):
    model, order = result.model, [NAMES.index(name) for name in result.model.decoding.channels]
    save(tmp_path / "files/x_{}.tif", NEW)
    save(tmp_path / "folders/{}/y.tif", NEW)
    expected = answer(model, tmp_path / "files")
    assert (expected.sample, expected.predicted) == (str(tmp_path / "files/x.tif"), "nucleus")
    for inputs in (
        tmp_path / "folders",
        save(tmp_path / "turned.tif", NEW[::-1], [name.lower() for name in NAMES[::-1]]),
        save(tmp_path / "more.tif", NEW[[0, 0, 1, 2]], ["other", *NAMES]).read_bytes(),
        NEW[order],
        np.moveaxis(NEW[order], 0, -1),
    ):
        assert answer(model, inputs).probabilities == pytest.approx(expected.probabilities)


def test_an_image_with_other_channels_gets_no_answer(result, tmp_path):
    save(tmp_path / "files/x_{}.tif", NEW[:2], NAMES[:2])
    for inputs, has in (
        (tmp_path / "files", "the channels DAPI, GFP,"),
        (saved(NEW, photometric="minisblack"), "the channels c1, c2, c3,"),
        (NEW[0], "no channels"),
    ):
        assert f"It has {has}" in (found := answer(result.model, inputs)).message
        assert found.status == "error"


def test_a_model_of_numbered_channels_takes_as_many_in_their_order(tmp_path):
    model = cross_validated(assay(tmp_path / "d"), "descriptor=intensity", "data.channels=[c1,c3]").model
    assert model.decoding.channels == ("c1", "c3")
    expected = answer(model, save(tmp_path / "named.tif", NEW))
    assert answer(model, saved(NEW, photometric="minisblack")).probabilities == expected.probabilities
    assert answer(model, saved(NEW[[0, 0, 1, 2]], photometric="minisblack")).status == "error"


@pytest.mark.parametrize("masks", [None, "{stem}_mask.tif"])
def test_a_saved_model_remembers_its_files_and_passes_its_self_test(workspace, cli, masks):
    assay(workspace / "old", "{}/{n}.tif" if masks is None else "{n}_{}.tif", masks=bool(masks))
    assay(
        workspace / "new", "{}/{n}.tif" if masks is None else "{n}_{}.tif", range(20, 22), masks=bool(masks)
    )
    given = ["--masks", masks] if masks else []
    stages = ["descriptor=[dense_sift,intensity]", "descriptor.dense_sift.words=4", "preprocess=median"]
    run = cli("train", "--data", "old", "--name", "m", *given, *stages, "data.channels=[gfp,dapi]", "--json")
    assert "The channels were DAPI and GFP," in (workspace / run["report"]).read_text()
    assert len(cli("predict", "m/1", "new", *given, "--json")) == 4
    assert cli("evaluate", "m/1", "--data", "new", *given, "--json")["data"]["samples"] == 4
    cli("verify", "m/1")


def test_a_table_that_names_one_channel_s_files_gives_new_fields_their_cases(tmp_path):
    files = sorted(assay(tmp_path, "{n}_{}.tif").glob("*/*_DAPI.tif"))
    rows = [f"{file.name},{file.parent.name},well{n // 2}" for n, file in enumerate(files)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label,well", *rows]))
    model = cross_validated(tmp_path, "descriptor=intensity", labels="labels.csv", case="well").model
    answers = model.predict(tmp_path / "nucleus", labels=tmp_path / "labels.csv")
    assert [(each.sample, each.details["images"]) for each in answers] == [
        (f"well{n}", 2) for n in range(4, 8)
    ]


def test_channel_names_stay_text_in_the_report_and_its_key(workspace, cli):
    for n in range(16):
        save(workspace / f"d/{n % 2}/{n}.tif", field("nucleus", n)[0], ["=1+<b>", "$^$ a/b", "µ {0}"])
    report = workspace / cli("train", "--data", "d", "descriptor=intensity", "--json")["report"]
    assert "</span>=1+&lt;b&gt;" in report.read_text()
    assert "=1+<b>" not in report.read_text()


@pytest.mark.parametrize(("options", "low", "high"), [({}, 0.99, 1), ({"channel": "actin"}, 0, 0.6)])
def test_a_segmenter_sees_the_nuclear_channel(tmp_path, options, low, high):
    data = assay(tmp_path, masks=True)
    model = cross_validated(data, "task=segment", "segment=otsu", masks="{stem}_mask.tif", **options).model
    found, true = answer(model, save(tmp_path / "new.tif", NEW)).mask > 0, field("nucleus", 99)[1]
    assert low <= 2 * (found & true).sum() / (found.sum() + true.sum()) <= high


def test_a_z_stack_is_measured_in_millimetres(workspace):
    data = assay(workspace / "stacks", seeds=[0], shape=(10, 32, 32), masks=True)
    table = morphotex.features(data, "descriptor.spacing=null", masks="{stem}_mask.tif").frame
    channels, nucleus = field("nucleus", 0, (10, 32, 32))
    voxel = 0.0015 * 0.0005**2
    assert table["GFP.radiomics.morph_vol_approx"][1] == pytest.approx(nucleus.sum() * voxel)
    assert table["DAPI.radiomics.stat_mean"][1] == pytest.approx(channels[1][nucleus].mean())
    total = (channels[1][nucleus] - 400.0).sum() * voxel
    assert np.exp(table["DAPI.total.log_intensity"][1]) == pytest.approx(total, rel=0.01)


@pytest.mark.parametrize(
    ("pages", "axes", "column", "advice"),
    [
        (4, "", "c4.texture", "=ZYX"),
        (4, "ZYX", "radiomics.", ""),
        (9, "", "radiomics.", "=CYX"),
        (9, "CYX", "c9.t", ""),
    ],
)
def test_a_plain_stack_says_how_it_was_read_and_can_be_read_otherwise(workspace, pages, axes, column, advice):
    (workspace / "d").mkdir()
    (workspace / "d/a.tif").write_bytes(saved(np.resize(NEW, (pages, 48, 48)), photometric="minisblack"))
    table = morphotex.features("d", *[f"data.axes={axes}"] * bool(axes))
    assert any(name.startswith(column) for name in table.features)
    assert re.findall("(?<=data.axes)=...", finding(table, "units").message) == [advice] * bool(advice)


def test_the_bands_of_colour_pictures_can_be_channels(workspace):
    pixels = np.zeros((40, 40, 3), np.uint8)
    pixels[5:15, 5:15] = 200, 10, 50
    write(workspace / "merged", "a.png", pixels)
    table = morphotex.features("merged", "descriptor=intensity", "data.channels=[blue,red]").frame
    assert_allclose(np.exp(table.filter(like="log_max").iloc[0]), [200, 50], atol=0.3)


def test_a_marker_that_few_fields_have_is_no_outlier(workspace):
    for n in range(5):
        save(
            workspace / f"d/{n}.tif", np.array([NEW[0], NEW[1] // 2000 * (10000 if n == 0 else 1)]), NAMES[:2]
        )
    assert len(morphotex.features("d", "descriptor=intensity").frame) == 5


def test_labels_that_differ_in_every_file_are_no_names(workspace):
    for n in range(4):
        save(workspace / f"d/{n}.tif", NEW, [f"well{n}_{name}.tif" for name in NAMES])
    assert "c3.total.log_intensity" in morphotex.features("d", "descriptor=intensity").features


def test_a_class_that_lacks_a_channel_stops_the_run(workspace):
    for path in assay(workspace / "d", "{n}_{}.tif").glob("nucleus/*actin.tif"):
        path.unlink()
    with pytest.raises(InputError, match=r"class 'nucleus'.*Add the channel that it lacks"):
        morphotex.train("d")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (None, ""),
        (lambda channels: channels * np.uint16([3, 1, 1])[:, None, None], ""),
        (lambda channels: channels[::-1], "GFP looks as actin does"),
        (lambda channels: channels * np.uint16([1, 1, 0])[:, None, None], "actin gives the class away"),
    ],
    ids=["sound", "brighter", "swapped", "empty"],
)
def test_the_audit_notices_an_empty_or_swapped_channel_in_one_class(workspace, change, said):
    checked = morphotex.check(assay(workspace / "d", change=change))
    found = [
        each.message for each in checked.findings if each.kind == "shortcut" and "channel" in each.message
    ]
    assert [said in message for message in found] == [True] * bool(said)
    assert "DAPI (blue)" in finding(checked, "units").message


def test_real_cells_are_told_apart_by_their_dna_content(real_data):
    result = cross_validated(
        real_data / "jurkat_cycle", "descriptor=intensity", "data.omit=[Prophase,Metaphase]"
    )
    assert_array_equal(result.model.decoding.channels, ["brightfield", "PI_DNA", "darkfield"])
    assert (result.outcomes["predicted"] == result.dataset.labels).mean() > 0.85
