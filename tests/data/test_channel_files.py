import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from morphotex.data.channel_patterns import channel_fields, plain_pattern
from morphotex.data.units import decoding_of
from morphotex.errors import ConfigError, ImageError, InputError
from morphotex.io.decoding import Decoding
from morphotex.model.channel_inputs import ChannelFiles
from tests.data.files import by_id, finding, noise, read, square, write
from tests.io.volumes import saved, volume

GUIDS = ["051DAA7C-7042-435F-99F0-1E847D9B42CB", "E8F2A3B4-0000-4C5D-8E9F-0123456789AB"]


def named(template, channels, fields=("A01", "A02", "B01")):
    pairs = list(zip(channels.split(), GUIDS * 3, strict=False))
    return [template.format(f=field, c=channel, g=guid) for field in fields for channel, guid in pairs]


def pattern_of(names):
    return plain_pattern(names, is_channel=lambda _: True, is_mask=lambda _: False)


def found(names):
    return channel_fields(names, pattern) if (pattern := pattern_of(names)) else {}


@pytest.mark.parametrize(
    ("template", "channels", "field"),
    [
        ("{f}_s1_{c}.tif", "w1 w2 w4", "A01_s1.tif"),
        ("IXM_{f}_s1_{c}{g}.tif", "w1 w2", "IXM_A01_s1.tif"),
        ("{f}_{c}_s1.TIF", "w1DAPI w2GFP", "A01_s1.TIF"),
        ("{f}p01-{c}sk1fk1fl1.tiff", "ch1 ch2 ch10", "A01p01-sk1fk1fl1.tiff"),
        ("{f}_z00_{c}.tif", "ch00 ch01", "A01_z00.tif"),
        ("treated/{c}-{f}.tif", "C1 C2", "treated/A01.tif"),
        ("{f}_{c}.ome.tif", "c1 c2", "A01.ome.tif"),
        ("{f}_{c}.png", "CD3 DAPI Ki-67", "A01.png"),
        ("{f}_{c}.png", "blue green red yellow", "A01.png"),
        ("{f} - {c}.png", "FITC TRITC", "A01.png"),
        ("{c}_{f}.tif", "Hoechst tubulin", "A01.tif"),
        ("{c}/{f}.tif", "DAPI GFP", "A01.tif"),
        ("treated/{c}/{f}.tif", "405 488", "treated/A01.tif"),
        ("treated/{f}/{c}.tif", "dapi lamin", "treated/A01.tif"),
        ("{c}/{f}_{c}.tif", "DAPI GFP", "A01.tif"),
        ("GFP/{f}_{c}.tif", "DAPI GFP", "GFP/A01.tif"),
    ],
)
def test_names_that_plainly_say_so_are_joined_and_a_model_joins_them_alike(template, channels, field):
    names = named(template, channels)
    fields = found(names)
    assert len(fields) == 3
    assert fields[field] == dict(zip(channels.split(), names, strict=False))
    again = ChannelFiles(pattern_of(names), channels.split())
    images = list(again.images([f"/new/GFP_w1/{name}" for name in names]))
    assert len(images) == 3
    assert images[0] == (f"/new/GFP_w1/{field}", [*range(len(fields[field]))], tuple(channels.split()))


@pytest.mark.parametrize(
    "names",
    [
        named("{f}_w1.tif", "only"),
        named("{c}/{f}.tif", "GFP control"),
        named("{f}_{c}.png", "left right"),
        named("{f}_{c}.png", "c1 c2"),
        named("{f}_{c}.tif", "DAPI mask"),
        named("{c}/{f}.png", "dark light"),
        named("{f}_{c}.png", "phase1 phase2"),
        named("{f}_{c}.tif", "C01 C02"),
        [f"CH{n:03}_{side}.png" for n in range(40) for side in ("left", "right")],
        [f"{folder}/img_{n}.png" for folder in "ab" for n in range(340, 660)],
        [*named("{f}_{c}.tif", "w1 w2", ["x"]), *(f"{n}.tif" for n in range(9))],
    ],
    ids=lambda names: names[0],
)
def test_other_names_are_left_alone(names):
    assert not found(names)


@given(
    st.permutations(named("{f}_{c}.tif", "w1 w2 w3")), st.sampled_from([r"_(w\d)", r"(_w\d)\.", r".*_w(\d)"])
)
def test_fields_do_not_depend_on_the_order_of_files_or_the_spelling_of_the_pattern(names, pattern):
    fields = channel_fields(names, pattern)
    assert {field: [*files.values()] for field, files in fields.items()} == {
        f"{field}.tif": named("{f}_{c}.tif", "w1 w2 w3", [field]) for field in ("A01", "A02", "B01")
    }


def test_a_pattern_that_is_tied_to_the_data_folder_works_on_new_paths():
    names = named("/data/new/{c}/plate/{f}.tif", "nuc mem")
    assert next(ChannelFiles("^([^/]+)/", ["nuc"]).images(names)) == (
        "/data/new/plate/A01.tif",
        [1, 0],
        ("mem", "nuc"),
    )


def test_a_field_is_one_sample_with_its_class_and_its_mask(tmp_path):
    write(tmp_path, named("a/{c}/{f}.png", "DAPI GFP") + named("b/{c}/{f}.png", "DAPI GFP"))
    write(tmp_path, named("{c}/masks/{f}.png", "a b"), square())
    dataset = read(tmp_path, masks="masks/{stem}.png")
    assert by_id(dataset, "label") == {name: name[0] for name in named("{c}/{f}.png", "a b")}
    assert len(set(dataset.groups)) == 6
    assert "6 fields" in finding(dataset, "channels").message
    image, mask = dataset.samples[0].image.open(dataset.decoding)
    assert (image.channels, mask.array.sum()) == (("DAPI", "GFP"), 120)
    assert len(read(tmp_path, infer_channels=False, layout="class/group")) == 12


@pytest.mark.parametrize("key", ["{f}", "{f}.png", "{f}_w2.png", "{f}_w1"])
def test_a_table_may_name_a_field_or_any_of_its_files(tmp_path, key):
    write(tmp_path, named("{f}_{c}.png", "w1 w2"))
    rows = [f"{name},{label}" for name, label in zip(named(key, "one"), "xyx", strict=True)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows]))
    assert by_id(read(tmp_path, labels="labels.csv"), "label") == {
        "A01.png": "x",
        "A02.png": "y",
        "B01.png": "x",
    }


def test_a_mask_with_a_channel_s_name_is_no_channel(tmp_path):
    write(write(tmp_path, named("{f}_{c}.png", "DAPI lamin")), named("{f}_nuclei.png", "one"), square())
    dataset = read(tmp_path, labelled=False, masks="{stem}_nuclei.png")
    assert {sample.channels for sample in dataset.samples} == {("DAPI", "lamin")}


def test_files_that_a_table_labels_differently_are_no_channels(tmp_path):
    write(tmp_path, names := named("{f}_{c}.png", "w1 w2"))
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *map("{},{}".format, names, "xxxyxy")]))
    assert read(tmp_path, labels="labels.csv").classes == {"x": 4, "y": 2}


def test_stains_may_be_the_classes_and_colour_photographs_are_no_channels(tmp_path):
    assert read(write(tmp_path / "a", named("{c}/{f}.png", "DNA actin"))).classes == {"DNA": 3, "actin": 3}
    weeks = write(tmp_path / "b", named("{f}_{c}.png", "w1 w2"), noise((24, 32, 3)))
    assert len(read(weeks, labelled=False)) == 6


def test_tinted_exports_are_their_intensities_and_their_overlay_is_no_sample(tmp_path):
    write(tmp_path, named("{f}_CH1.png", "one"), noise()[..., None] * np.uint8([0, 0, 1]))
    write(tmp_path, named("{f}_CH2.png", "one"), noise(seed=1)[..., None] * np.uint8([1, 0, 1]))
    dataset = read(write(tmp_path, named("{f}_Overlay.png", "one"), noise((24, 32, 3))), labelled=False)
    assert dataset.ids == ["A01.png", "A02.png", "B01.png"]
    assert_array_equal(
        dataset.samples[0].image.open(Decoding())[0].array, np.dstack([noise(), noise(seed=1)])
    )


def test_files_that_changed_places_are_another_image(tmp_path):
    write(write(tmp_path, "a_w1.png b_w2.png", noise()), "a_w2.png b_w1.png", noise(seed=1))
    assert len({sample.image.key for sample in read(tmp_path, labelled=False).samples}) == 2


def test_a_field_that_lacks_a_channel_or_differs_in_size_says_so(tmp_path):
    write(tmp_path, named("{f}_{c}.png", "w1 w2")[:-1])
    dataset = read(write(tmp_path, "A01_w2.png", noise((12, 16))), labelled=False)
    with pytest.raises(ImageError, match="Its channel w1 is 32 x 24, but w2 is 16 x 12"):
        dataset.samples[0].image.open(Decoding())
    with pytest.raises(InputError, match=r"'B01.png'.* the channels w1, and most .* w1, w2. Add the channel"):
        decoding_of(((s.id, s.image) for s in dataset.samples), dataset.options)


def test_scans_are_joined_only_when_asked_and_only_on_one_grid(tmp_path):
    for name in named("{f}_{c}.nii", "w1 w2"):
        saved(volume(noise((4, 5, 6)), origin=(0, 0, 9 * (name == "B01_w2.nii"))), tmp_path / name)
    assert len(read(tmp_path, labelled=False)) == 6
    first, _, moved = read(tmp_path, labelled=False, channel_pattern=r"_(w\d)").samples
    assert first.image.open(Decoding())[0].axes == "ZYXC"
    with pytest.raises(ImageError, match="different grids"):
        moved.image.open(Decoding())


@pytest.mark.parametrize(
    ("pattern", "error", "cause"),
    [
        ("_(x.)", InputError, "joins no two"),
        (r"_w\d", ConfigError, "captures nothing"),
        ("(", ConfigError, "not a"),
    ],
)
def test_a_wrong_pattern_is_refused(tmp_path, pattern, error, cause):
    with pytest.raises(error, match=cause):
        read(write(tmp_path, named("{f}_{c}.png", "w1 w2")), labelled=False, channel_pattern=pattern)
