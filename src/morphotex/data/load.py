"""Data options to a `Dataset`."""

from pathlib import Path

from morphotex.data.companions import recognise_masks
from morphotex.data.dataset import Dataset, Sample
from morphotex.data.folders import images_among
from morphotex.data.options import DataOptions
from morphotex.data.samples import sample_path
from morphotex.data.version import snapshot


def read_dataset(
    options: DataOptions, *, samples_dir: Path, workers: int | None = None, labelled: bool = True
) -> Dataset:
    """List and hash a data set's files."""
    root = options.path or sample_path(options.sample or "cells", samples_dir)
    state = snapshot(root, workers)
    images = images_among(root, state.files)
    masks = recognise_masks(root, images)
    samples = []
    for image in images:
        if image not in masks:
            parts = [part for part in image.split("/")[:-1] if part not in ("train", "valid", "test")]
            label, group = [*parts, ""][0], parts[1] if len(parts) > 1 else image
            samples.append(Sample(image, label, group, state.files[image], root / image))
    return Dataset(options.name or root.name, root, state.version, state.files, tuple(samples))
