import tarfile
from pathlib import Path

import pandas as pd
import pytest

import morphotex
from tests.stored.make import ARCHIVES


@pytest.mark.parametrize("in_place", [False, True])
def test_a_released_champion_gives_way_to_its_retraining(in_place, tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1-init.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = tmp_path / "workspace"
    data = morphotex.load_dataset(None, "data=table", workspace=workspace)
    if in_place:  # The champion's own table is gone, and that format kept no hash of each row.
        pd.read_csv(data.root)[:-1].to_csv(data.root, index=False)
        data = morphotex.load_dataset(None, "data=table", workspace=workspace)
    more = data.subset(row for row in range(len(data)) if row % 4 == 0 or row % 16 == 1)
    morphotex.train(more, *ARCHIVES["-init"]["trees"][2], name="trees", workspace=workspace)
    decision = morphotex.promote("trees", workspace=workspace)
    assert decision.promoted
    assert "retraining" in decision.reason
    assert f"on {len(more)} samples" in decision.reason
