import subprocess
import sys

import pytest
import typer.main

from morphotex.cli import app

COMMANDS = [name for name in typer.main.get_command(app).commands if name != "data"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "morphotex", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "promote" in done.stdout
    assert not imported & {"numpy", "pandas", "sklearn", "mlflow", "hydra", "pydantic", "rich"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_json(cli, name):
    text = cli(name, "--help").out
    assert f"  morphotex {name}" in text.partition("Example")[2]
    assert "--json" in text


def test_options_and_the_resolved_config_can_be_listed(cli):
    assert {"rvm", "svm"} <= cli("options", "--json")["classifier"].keys()
    assert "SVMClassifier" in cli("options", "classifier=svm").out
    shown = cli("config", "classifier=svm", "classifier.C=1,10", "classifier.width=2", "--tune", "--json")
    assert (shown["classifier.C"], shown["classifier.width"], shown["search.trials"]) == ("1.0,10.0", 2, 20)


def test_reading_leaves_no_store_behind(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("runs", "--json") == cli("models", "--json") == []
    assert "no model 'waste'" in cli("promote", "waste", status=2).err
    assert not list(tmp_path.iterdir())
