"""``python -m morphotex.data.samples NAME FOLDER``, as dvc.yaml runs it."""

from argparse import ArgumentParser
from pathlib import Path

from morphotex.data.samples import NAMES, write_sample

if __name__ == "__main__":
    parser = ArgumentParser(description="Write an embedded sample to a folder, unless that exists.")
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if not arguments.folder.exists():
        write_sample(arguments.name, arguments.folder)
