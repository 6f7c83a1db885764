"""The wall time of commands on small data, where start-up and logging are most of the wait."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import MORPHOTEX, morphotex, script, wall_seconds
from benchmarks.timing import Row, print_rows, real_data


def two_hundred_images(folder):
    for texture in sorted(path for path in real_data("kth_tips").iterdir() if path.is_dir())[:4]:
        (folder / texture.name).mkdir(parents=True)
        for file in sorted(texture.iterdir())[:50]:
            shutil.copyfile(file, folder / texture.name / file.name)
    return file


def rows():
    with TemporaryDirectory() as ours, TemporaryDirectory() as theirs:

        def command(*arguments):
            return wall_seconds(*MORPHOTEX, *arguments, cwd=ours)

        yield Row("`--help`", "a limit of 0.3 s", 0.3, command("--help"), 1)
        image = two_hundred_images(Path(ours, "photos"))
        morphotex("train", "--data", "photos", cwd=ours)
        warm, least = command("train", "--data", "photos"), script("log_one_run")
        for peer, options in (
            ("logging one run with a model", ()),
            ("the same, requirements stated", ("--state-requirements",)),
        ):
            yield Row(
                "Warm `train`, 200 images", peer, wall_seconds(*least, *options, cwd=theirs), warm, 1 / 1.5
            )
        morphotex("export", "photos/1", "exported", cwd=ours)
        pyfunc = wall_seconds(*script("predict_by_pyfunc"), "models:/photos/1", image, cwd=ours)
        for model, target in (("exported", 2), ("photos/1", 1)):
            yield Row(
                f"`predict {model}`, one image",
                "a script with `mlflow.pyfunc`",
                pyfunc,
                command("predict", model, image),
                target,
            )
        listing = wall_seconds(*MORPHOTEX[:2], "mlflow", "runs", "list", "--experiment-id", "1", cwd=ours)
        for name in ("runs", "models", "compare"):
            yield Row(f"`{name}`", "`mlflow runs list`", listing, command(name), 1)


if __name__ == "__main__":
    print_rows(rows())
