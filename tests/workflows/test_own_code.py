from tests.studies import texture_folder
from tests.test_hashing import printed, write

FILES = {
    "conf/descriptor/mine.yaml": "mine:\n  _target_: mine.Mine",
    "mine.py": """
from morphotex.columns import block
from morphotex.descriptors import Descriptor

class Mine(Descriptor):
    def describe(self, image, mask=None):
        from measures import measure
        with open("described", "a") as log:
            log.write(".")
        return [measure(image)]

    def columns(self):
        return block("mine", "numeric", ["value"])
""",
}
#: Prints the first feature, and what names the journal of a search that may try the descriptor.
PREPARE = """
from morphotex.hashing import value_hash
from morphotex.workflows._prepare import running
from morphotex.workflows.reading import read, settings_for
from morphotex.workflows.train import _identity, prepare
from morphotex.workflows.workspace import Workspace

place = Workspace(".")
(search,) = settings_for(place, "photos", ["descriptor=glcm,mine"], tune=True)
with running(place, search, None) as extractor:
    prepared = prepare(place, extractor, read(place, search, "photos", {}), [search])
    journal = value_hash(*_identity(place, prepared))
    (plain,) = settings_for(place, "photos", ["descriptor=mine"])
    print(extractor.extract(prepared[0].dataset, plain.recipe).outputs[0][0, 0], journal)
"""


def test_features_and_searches_start_again_when_a_module_that_a_descriptor_imports_is_edited(workspace):
    texture_folder(workspace / "photos", count=6)
    write(workspace, FILES | {"measures.py": "measure = lambda image: 1"})
    first = printed(workspace, PREPARE)
    assert printed(workspace, PREPARE) == first
    assert len((workspace / "described").read_text()) == 12
    write(workspace, {"measures.py": "measure = lambda image: 2"})
    second = printed(workspace, PREPARE)
    assert (first[0], second[0]) == ("1.0", "2.0")
    assert first[1] != second[1]
