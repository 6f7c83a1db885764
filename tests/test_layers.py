"""What import-linter cannot see: a switch on the task that needs no import."""

import ast
from pathlib import Path

import morphotex
from morphotex.config.catalog import Catalog
from morphotex.data.targets import Target

PACKAGE = Path(morphotex.__file__).parent


def switches(source):
    """Yield the comparisons with a task's name, and the tests of a target's class."""
    tasks, targets = Catalog().options("task"), {each.__name__ for each in Target.__subclasses__()}
    for node in ast.walk(ast.parse(source)):
        is_type_test = isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass")
        if isinstance(node, ast.Compare | ast.Match) or is_type_test:
            text, parts = ast.unparse(node), list(ast.walk(node))
            # "segment" is also the name of a config group.
            names_task = "task" in text and any(getattr(part, "value", None) in tasks for part in parts)
            if names_task or any(getattr(part, "id", None) in targets for part in parts):
                yield text


def test_a_switch_is_recognised():
    assert len(list(switches("recipe.task.name == 'detect' or isinstance(data.target, Classes)"))) == 2


def test_nothing_outside_the_tasks_switches_on_the_task():
    files = [file for file in PACKAGE.rglob("*.py") if not file.is_relative_to(PACKAGE / "tasks")]
    assert [(file.name, text) for file in files for text in switches(file.read_text("utf-8"))] == []
