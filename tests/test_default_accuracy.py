"""The default on real images, through the accuracy benchmark's own code."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import accuracy, image_tasks
from morphotex.workflows.workspace import Workspace

pytestmark = pytest.mark.usefixtures("real_data")


def scores(task, folder, *methods):
    scorers = [accuracy.scorer(method, task, Workspace(folder), None) for method in methods]
    return [np.mean([score(fold_of) for fold_of in task.repeats(1)]) for score in scorers]


def test_the_default_beats_a_typical_script_on_smears(tmp_path):
    task = replace(image_tasks.smears(), masks=None)
    default, script = scores(task, tmp_path, "default", "script")
    assert default > max(script + 0.05, 0.65)


def test_the_default_knows_textures_at_scales_that_it_has_not_seen(tmp_path):
    whole = image_tasks.textures_across_scales()
    rows = slice(None, None, 4)
    folds = tuple(fold_of[rows] for fold_of in whole.fixed_folds)
    task = image_tasks.Task(
        whole.source, whole.images[rows], whole.labels[rows], whole.groups[rows], None, folds
    )
    assert scores(task, tmp_path, "default")[0] > 0.75
