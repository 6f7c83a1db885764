"""Volumes and their masks, laid out as challenges and tools save them."""

import numpy as np
import pytest

from morphotex.model.channel_inputs import ChannelFiles
from tests.data.files import by_id, finding, partition, read
from tests.io.volumes import lesion, saved, volume

UNITS, MASK = lesion((4, 4, 4))
PATIENTS = range(4)


def scans(root, template, words=("",), array=UNITS, **geometry):
    names = [template.format(n=n, w=word) for n in PATIENTS for word in words]
    for name in names:
        saved(volume(array, **geometry), root / name)
    return names


def table(root, heading, rows):
    (root / "labels.csv").write_text("\n".join([heading, *rows]))
    return "labels.csv"


@pytest.mark.parametrize(
    ("image", "words", "mask", "offered"),
    [
        ("B_{n}/B_{n}_{w}.nii.gz", "flair t1 t1ce t2", "B_{n}/B_{n}_seg.nii.gz", "{stem}_seg.nii.gz"),
        ("B-{n}-000-{w}.nii", "t1c t1n t2f t2w", "B-{n}-000-seg.nii", "{stem}-seg.nii"),
        ("p{n}_{w}.nrrd", "CT PET", "p{n}_GTV.nrrd", "{stem}_GTV.nrrd"),
        ("p{n}/{w}.mha", "ADC SWI T2", "p{n}/tumour.mha", "{stem}/tumour.mha"),
        ("imagesTr/c_{n:04}_{w}.nii", "0000 0001", "labelsTr/c_{n:04}.nii", "../labelsTr/{name}"),
    ],
)
def test_a_patient_s_sequences_are_one_sample_in_training_and_after(tmp_path, image, words, mask, offered):
    names, masks = scans(tmp_path, image, words.split()), scans(tmp_path, mask, array=MASK)
    assert "To use them, add --masks" in finding(read(tmp_path, labelled=False), "masks").message
    dataset = read(tmp_path, labelled=False, masks=offered)
    assert [sample.channels for sample in dataset.samples] == [tuple(words.split())] * 4
    assert [sample.mask for sample in dataset.samples] == [tmp_path / name for name in masks]
    again = ChannelFiles(dataset.options.channel_pattern, words.split()).images([f"/new/{n}" for n in names])
    assert [name for name, _, _ in again] == [f"/new/{name}" for name in dataset.ids]


@pytest.mark.parametrize(
    ("second", "spacing", "masks", "cause"),
    [
        ("p{n}_adc.nii", (2, 2, 2), "", "different grids"),
        ("p{n}_adc.nii", (1, 1, 1), "t2 adc", "its own mask"),
        ("p{n}_adc.mhd", (1, 1, 1), "", "separate files"),
    ],
)
def test_sequences_that_cannot_be_joined_never_cross_a_split(tmp_path, second, spacing, masks, cause):
    firsts = scans(tmp_path, second.replace("adc", "t2"), spacing=(1, 1, 1))
    seconds = scans(tmp_path, second, spacing=spacing)
    scans(tmp_path, "p{n}_{w}_mask.nii", masks.split(), MASK)
    dataset = read(tmp_path, labelled=False)
    assert partition(dataset) == set(map("{} {}".format, seconds, firsts))
    assert cause in finding(dataset, "sequences").message


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{w}/scan{n}.nii", "T1 T2"),
        ("{w}/lesion_000{n}.nii", "a b"),
        ("{w}/imagesTr/amos_000{n}1.nii", "a b"),
    ],
)
def test_stages_and_numbered_scans_are_no_sequences(tmp_path, template, words):
    scans(tmp_path, template, words.split())
    assert read(tmp_path, layout="class/group").classes == dict.fromkeys(words.split(), 4)


def test_a_table_names_the_cases_of_nnu_net_without_their_channel(tmp_path):
    names = scans(tmp_path, "imagesTr/case_{n}_0000.nii.gz")
    labels = table(tmp_path, "case,label", map("case_{},{}".format, PATIENTS, "abba"))
    assert by_id(read(tmp_path, labels=labels), "label") == dict(zip(names, "abba", strict=True))


@pytest.mark.parametrize(
    ("image", "mask", "offered"),
    [
        ("p{n}/image.nii.gz", "p{n}/GTV.nii.gz", "GTV.nii.gz"),
        ("scans/p{n}.nii", "tumours/p{n}.nii", "../tumours/{stem}.nii"),
        ("p{n}.mhd", "p{n}-label.mhd", "{stem}-label.mhd"),
    ],
)
def test_a_mask_of_any_name_or_format_is_no_scan(tmp_path, image, mask, offered):
    names = scans(tmp_path, image)
    scans(tmp_path, mask, array=MASK)
    assert (dataset := read(tmp_path, labelled=False)).ids == names
    assert f"--masks '{offered}'" in finding(dataset, "masks").message


def test_stripped_scans_are_no_masks_and_nor_are_shapes_alone(tmp_path):
    stripped = np.pad(np.random.default_rng(0).integers(1, 900, (8, 8, 8), np.int16), 8)
    scans(tmp_path / "a", "segmented/{w}/p{n}.nii", "xy", stripped)
    scans(tmp_path / "b", "{w}/p{n}.nii", "xy", MASK)
    assert [len(read(tmp_path / name)) for name in "ab"] == [8, 8]


def test_several_labels_in_a_mask_are_pointed_out(tmp_path):
    scans(tmp_path, "case_{n}/imaging.nii.gz")
    scans(tmp_path, "case_{n}/segmentation.nii.gz", array=MASK * np.uint8(1 + 3 * (UNITS > 100)))
    options = {"labelled": False, "masks": "segmentation.nii.gz"}
    assert "--roi from: 1, 4" in finding(read(tmp_path, **options), "several_structures").message
    assert "several_structures" not in {each.kind for each in read(tmp_path, roi="4", **options).findings}


@pytest.mark.parametrize("template", ["{mask}", "{stem}_{lesion}.nii"])
def test_each_lesion_in_a_table_is_a_sample_and_stays_with_its_scan(tmp_path, template):
    scans(tmp_path, "p{n}.nii")
    scans(tmp_path, "p{n}_{w}.nii", "xy", MASK)
    rows = ["p0.nii,p0_x.nii,x,a", "p0.nii,p0_y.nii,y,b", "p1.nii,p1_x.nii,x,a", "p1.nii,p1_y.nii,y,a"]
    labels = table(tmp_path, "image,mask,lesion,label", [*rows, *["p2.nii,p2_y.nii,y,b"] * 2])
    dataset = read(tmp_path, labels=labels, masks=template)
    assert [(sample.id, sample.mask.name, sample.label) for sample in dataset.samples] == [
        ("p0.nii#1", "p0_x.nii", "a"),
        ("p0.nii#2", "p0_y.nii", "b"),
        ("p1.nii#1", "p1_x.nii", "a"),
        ("p1.nii#2", "p1_y.nii", "a"),
        ("p2.nii", "p2_y.nii", "b"),
    ]
    assert partition(dataset) == {"p0.nii#1 p0.nii#2", "p1.nii#1 p1.nii#2"}
