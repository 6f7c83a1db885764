"""The commands of the manual give the reference values of IBSI."""

import shlex

import numpy as np
import pandas as pd
import pytest

from tests.manual import ROOT, blocks

COUNTS = {"digital_phantom": 480, "A": 344, "B": 344, "C": 208, "D": 208, "E": 208}
#: Those of IBSI's features with a reference value that are not computed.
LEFT_OUT = {"morph_moran_i", "morph_geary_c"}


def command(name):
    lines = (line for block in blocks(ROOT / "docs/radiomics.md", "sh") for line in block.splitlines())
    return next(shlex.split(line, comments=True)[1:] for line in lines if f"--out {name}.csv" in line)


def outside_tolerance(found, table):
    """The tables give three significant digits, so a value may be off by half of the last one too."""
    reference = table.loc[found.index, "reference value"]
    digit = 10 ** (np.floor(np.log10(reference.abs().where(reference != 0, 1e-9))) - 2)
    return found[~((found - reference).abs() <= table.loc[found.index, "tolerance"].fillna(0) + digit / 2)]


@pytest.fixture
def run(real_data, workspace, cli):
    def compare(name, words):
        for link, phantom in (("digital", "digital"), ("ct", "ct_radiomics")):
            (workspace / link).symlink_to(real_data / f"ibsi/ibsi_1_{phantom}_phantom/nifti")
        cli(*words)
        found = pd.read_csv(f"{name}.csv", index_col="sample").iloc[0]
        file = name if name == "digital_phantom" else f"config_{name}"
        table = pd.read_csv(real_data / f"ibsi/reference/ibsi_1_reference_values_{file}.csv", index_col="tag")
        return found.rename(lambda column: column.removeprefix("radiomics.")), table

    return compare


@pytest.mark.parametrize("name", COUNTS)
def test_every_feature_is_within_tolerance(run, name):
    found, table = run(name, command(name))
    assert outside_tolerance(found, table).to_dict() == {}
    assert len(found) == COUNTS[name]
    defined = table[table["reference value"].notna() & ~table["family"].str.startswith("Diagnostics")]
    assert set(defined.index) - set(found.index) == LEFT_OUT


def test_the_digital_phantom_needs_no_option(run):
    words = [word for word in command("digital_phantom") if not word.startswith("descriptor.")]
    found, table = run("digital_phantom", words)
    assert outside_tolerance(found, table).to_dict() == {}
    assert len(found) == 167
