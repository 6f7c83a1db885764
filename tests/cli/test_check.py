import shlex

import cv2

from tests.audit.test_shortcuts import lettered, write
from tests.studies import texture_folder


def test_check_reports_what_would_stop_training_and_keeps_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texture_folder(tmp_path / "data", count=6)
    assert "Nothing wrong was found." in cli("check", "data").out
    (tmp_path / "data/fine/broken.png").write_bytes(b"not an image")
    before = set(tmp_path.rglob("*"))
    document = cli("check", "data", "--json")
    assert document["data"]["classes"] == {"coarse": 6, "fine": 6}
    assert [finding["kind"] for finding in document["findings"]] == ["unreadable", "cannot_train"]
    assert set(tmp_path.rglob("*")) == before


def test_a_shortcut_is_drawn_and_blocks_promotion_until_its_advice_is_followed(cli, workspace):
    def blurred_if_ill(ill, rng):
        return cv2.blur(lettered(ill, rng), (1 + 2 * ill,) * 2)

    write(workspace / "scans", blurred_if_ill)
    (finding,) = cli("check", "scans", "--picture", "where.png", "--json")["findings"]
    assert cv2.imread("where.png").shape[0] == 256
    cli("train", "--data", "scans", "descriptor=lbp")
    assert "shortcut" in cli("promote", "scans", "--json", status=3)["reason"]
    cli("train", "--data", "scans", "descriptor=lbp", *shlex.split(finding["message"].rpartition(": ")[2]))
    assert cli("promote", "scans", "--json")["promoted"]
