import pickle
import sys

import pytest

import morphotex
from morphotex.config.catalog import Catalog
from morphotex.errors import ConfigError
from morphotex.hashing import own_code_hash
from tests.studies import texture_folder
from tests.test_hashing import write

CONF = {"conf/descriptor/mine.yaml": "mine:\n  _target_: mine.Mine"}
MINE = """
import at_top
from morphotex.columns import block
from morphotex.descriptors import Descriptor
class Mine(Descriptor):
    def describe(self, image, mask=None):
        return self.values()
    def columns(self):
        return block("mine", "numeric", ["own", "at_top", "deep"])
    def values(self):
        from lab import deep
        return {value}, at_top.VALUE, deep.VALUE
"""


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for value in (1, 2):
        helpers = dict.fromkeys(("at_top.py", "lab/deep.py"), f"VALUE = {value}")
        write(tmp_path / str(value), CONF | helpers | {"mine.py": MINE.format(value=value)})
    yield tmp_path / "1", tmp_path / "2"
    for name in ("mine", "at_top", "lab", "lab.deep"):
        sys.modules.pop(name, None)


def mine(folder):
    return Catalog(folder).stage_class("descriptor", "mine")


@pytest.mark.parametrize("imported_by_the_user", [False, True])
def test_each_workspace_gets_its_own_modules_in_whatever_order_they_are_used(folders, imported_by_the_user):
    if imported_by_the_user:  # As in a notebook that was started in the first.
        sys.path.insert(0, str(folders[0]))
        assert __import__("mine").Mine().values() == (1, 1, 1)
    first, second = (mine(folder)() for folder in folders)
    assert second.values() == (2, 2, 2)
    if not imported_by_the_user:
        assert (first.values(), second.values()) == ((1, 1, 1), (2, 2, 2))
    assert mine(folders[0]) is type(first)
    assert pickle.loads(pickle.dumps(first)).values() == (1, 1, 1)


def test_the_code_s_hash_is_that_of_its_own_workspace(folders):
    first, second, again = (own_code_hash(mine(folder)) for folder in (*folders, folders[0]))
    assert first == again != second


def test_a_workspace_without_the_module_does_not_get_another_s(folders):
    mine(folders[0])
    (folders[1] / "mine.py").unlink()
    with pytest.raises(ConfigError, match="cannot be imported"):
        mine(folders[1])


def test_each_workspace_describes_images_with_its_own_class(folders, tmp_path):
    photos = texture_folder(tmp_path / "photos", count=2)
    for folder in (*folders, folders[0]):
        table = morphotex.features(photos, "descriptor=mine", workspace=folder).frame
        assert set(table.drop(columns="sample").to_numpy().flat) == {int(folder.name)}
