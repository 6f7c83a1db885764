import subprocess
import sys

import pytest

HASH = "from morphotex.hashing import own_code_hash; import stage; print(own_code_hash(stage.Stage))"
#: Ways in which ``stage.py`` can come to run ``lab/deep.py``.
ROUTES = {
    "at the top": {"stage.py": "import lab.deep\nclass Stage: ..."},
    "in a function": {"stage.py": "class Stage:\n    def run(self):\n        from lab import deep"},
    "by name": {
        "stage.py": "import importlib\nclass Stage:\n    run = lambda: importlib.import_module('lab.deep')"
    },
    "through a base": {
        "stage.py": "from base import Base\nclass Stage(Base): ...",
        "base.py": "class Base:\n    def run(self):\n        import lab.deep",
    },
    "through a package, in a ring": {
        "stage.py": "class Stage:\n    def run(self):\n        import lab",
        "lab/__init__.py": "from .inner import tools",
        "lab/inner/tools.py": "import stage\ndef run():\n    from ..deep import GAIN",
    },
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def printed(folder, script=HASH):
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("route", ROUTES)
def test_the_hash_follows_what_a_stage_imports_and_nothing_else(tmp_path, route):
    write(tmp_path, ROUTES[route] | {"lab/deep.py": "GAIN = 1"})
    before = printed(tmp_path)
    write(tmp_path, {"lab/unused.py": "GAIN = 3"})
    assert printed(tmp_path) == before
    write(tmp_path, {"lab/deep.py": "GAIN = 2"})
    assert printed(tmp_path) != before


@pytest.mark.parametrize(
    "body", ["importlib.import_module(self.name)", "sys.path.append('elsewhere'); import not_found_yet"]
)
def test_code_that_cannot_be_traced_has_a_hash_for_each_process(tmp_path, body):
    write(tmp_path, {"stage.py": f"import importlib, sys\nclass Stage:\n    def run(self):\n        {body}"})
    assert printed(tmp_path) != printed(tmp_path)


def test_a_new_release_or_build_of_a_library_changes_the_hash(tmp_path):
    script = "import sys; sys.path.append('site'); " + HASH
    write(tmp_path, {"stage.py": "import lib\nclass Stage: ...", "site/lib/__init__.py": ""})
    write(tmp_path, {"site/lib-1.dist-info/RECORD": "lib/__init__.py,,\nlib/core.so,sha256=a,1"})
    first = printed(tmp_path, script)
    assert printed(tmp_path, script) == first
    write(tmp_path, {"site/lib-1.dist-info/RECORD": "lib/__init__.py,,\nlib/core.so,sha256=b,1"})
    rebuilt = printed(tmp_path, script)
    write(tmp_path, {"site/its_dependency-2.dist-info/RECORD": ""})
    assert len({*first, *rebuilt, *printed(tmp_path, script)}) == 3


@pytest.mark.parametrize("first", ["stage", "morphotex.hashing"])
def test_a_module_edited_after_its_import_is_not_taken_for_its_new_text(tmp_path, first):
    write(tmp_path, {"stage.py": "import deep\nclass Stage: ...", "deep.py": "GAIN = 1"})
    edit = "time.sleep(0.05); pathlib.Path('deep.py').write_text('GAIN = 2')"
    script = f"import importlib, pathlib, time, {first}, stage, deep; {edit}; {HASH}; {HASH}"
    stale, again, reloaded = printed(tmp_path, f"{script}; importlib.reload(deep); {HASH}")
    assert stale == again
    assert len({stale, reloaded, *printed(tmp_path)}) == 3


def test_a_class_with_no_file_has_a_new_hash_each_time_that_it_is_defined(tmp_path):
    define = "class Stage: ...\nprint(own_code_hash(Stage), own_code_hash(Stage))\n"
    hashes = printed(tmp_path, "from morphotex.hashing import own_code_hash\n" + 2 * define)
    assert hashes[0] == hashes[1] != hashes[2] == hashes[3]


def test_a_module_written_before_its_import_has_the_hash_of_its_text(tmp_path):
    script = "import morphotex.hashing, pathlib; pathlib.Path('stage.py').write_text('class Stage: ...'); "
    assert printed(tmp_path, script + HASH) == printed(tmp_path)
