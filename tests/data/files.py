"""Small data sets on disk."""

import subprocess
import zlib
from io import BytesIO

import numpy as np
from PIL import Image

from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions


def noise(shape=(24, 32), seed=0, top=256, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, top, shape).astype(dtype)


def square(shape=(24, 32), value=255):
    mask = np.zeros(shape, np.uint8)
    mask[6:16, 8:20] = value
    return mask


def encoded(image, kind="PNG", **options):
    buffer = BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(buffer, kind, **options)
    return buffer.getvalue()


def write(root, names, pixels=None):
    """Write each name as an image: its own noise, unless ``pixels`` are given."""
    for name in names.split() if isinstance(names, str) else names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        own = noise(seed=zlib.crc32(name.encode(errors="replace"))) if pixels is None else pixels
        Image.fromarray(own).save(root / name)
    return root


def read(root, labelled=True, **options):
    return read_dataset(DataOptions(path=root, **options), samples_dir=root, workers=1, labelled=labelled)


def by_id(dataset, field):
    return {sample.id: getattr(sample, field) for sample in dataset.samples}


def partition(dataset):
    """Return the groups of more than one sample, as a set of space-separated ids."""
    members = {}
    for sample in dataset.samples:
        members.setdefault(sample.group, []).append(sample.id)
    return {" ".join(ids) for ids in members.values() if len(ids) > 1}


def finding(dataset, kind):
    (found,) = (each for each in dataset.findings if each.kind == kind)
    return found


def contents(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()
