from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from morphotex.data.dataset import Dataset
from morphotex.data.groups import join_groups
from morphotex.data.sample import Sample
from morphotex.errors import InputError
from tests.data.files import by_id, partition, read, write


@given(st.lists(st.tuples(st.sampled_from(["", *"abcde"]), st.sampled_from(["", *"vwxyz"])), min_size=1))
def test_groups_are_the_connected_components_of_all_sources(keys):
    ids = [f"{number}.png" for number in range(len(keys))]
    dataset = Dataset("", Path(), "", {}, tuple(Sample(name, "", name, "") for name in ids))
    for source in zip(*keys, strict=True):
        dataset = join_groups(dataset, dict(zip(ids, source, strict=True)))
    linked = np.array([[any(a and a == b for a, b in zip(x, y, strict=True)) for y in keys] for x in keys])
    _, component = connected_components(linked)
    for i, j in combinations(range(len(ids)), 2):
        assert (dataset.samples[i].group == dataset.samples[j].group) == (component[i] == component[j])


def test_a_pattern_s_capture_names_the_group(tmp_path):
    write(tmp_path, "a/p1_x.png a/p10_x.png b/p1_y.png")
    groups = by_id(read(tmp_path, group_pattern=r"(p\d+)_"), "group")
    assert groups == {"a/p1_x.png": "p1", "a/p10_x.png": "p10", "b/p1_y.png": "p1"}


def test_a_pattern_adds_to_the_folders_groups(tmp_path):
    write(tmp_path, "a/p1/s1.png a/p1/s2.png b/p2/s2.png b/p3/s3.png")
    assert partition(read(tmp_path, group_pattern=r"(s\d)")) == {"a/p1/s1.png a/p1/s2.png b/p2/s2.png"}


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(p", "not a regular expression"),
        (r"p\d", "captures nothing"),
        (r"(p\d)", "1 of the 2 paths: b/x.png"),
    ],
)
def test_a_pattern_that_would_not_group_is_refused(tmp_path, pattern, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, "a/p1.png b/x.png"), group_pattern=pattern)


def test_roboflow_copies_stay_together_unasked(tmp_path):
    write(tmp_path, "train/a/x_jpg.rf.0a1b.jpg train/a/y_jpg.rf.2c3d.jpg valid/a/x_jpg.rf.4e5f.jpg")
    assert partition(read(tmp_path)) == {"train/a/x_jpg.rf.0a1b.jpg valid/a/x_jpg.rf.4e5f.jpg"}
