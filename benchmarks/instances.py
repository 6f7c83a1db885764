"""The U-Net's speed beside the same network in PyTorch, and what its steps and training fields buy."""

import time
from collections import deque
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.timing import Row, cpu_seconds, print_rows, print_table, real_data
from morphotex.io.images import decode_image
from morphotex.segmentation import UNetSegmenter
from morphotex.segmentation.matching import f1, match, panoptic_quality
from morphotex.segmentation.unet.network import MAPS, Network

#: A data set, how many fields of its training part are used, and the parameters.
FITS = (
    ("bbbc039_nuclei", 2, {}),
    ("consep_cells", 8, {}),
    *(("consep_cells", None, given) for given in ({"steps": 300}, {}, {"steps": 9000}, {"width": 64})),
)


def split(name):
    """Return the training fields, and those of every third group."""
    root = real_data(name)
    table = pd.read_csv(root / "labels.csv")
    fields = [
        (decode_image((root / image).read_bytes()).standard(), np.array(Image.open(root / labels), np.int32))
        for image, labels in zip(table["file"], table["instances"], strict=True)
    ]
    held_out = pd.factorize(table.get("field_id", table["file"]))[0] % 3 == 0
    return ([fields[index] for index in np.flatnonzero(part)] for part in (~held_out, held_out))


def accuracy_rows():
    for name, count, given in FITS:
        training, held_out = split(name)
        training = training[:: len(training) // count][:count] if count else training
        start = time.process_time()
        segmenter = UNetSegmenter(**given).fit_instances(training)
        seconds = time.process_time() - start
        tallies = [match(segmenter.instances(image), labels).tally() for image, labels in held_out]
        each = cpu_seconds(partial(segmenter.instances, held_out[0][0]))
        scores = (f"{score(tallies):.3f}" for score in (f1, panoptic_quality))
        yield (
            name,
            len(training),
            segmenter.steps_,
            segmenter.width,
            *scores,
            f"{seconds:.0f} s",
            f"{each * 1e3:.0f} ms",
        )


def torch_network(network):
    """Return the forward pass of ``network`` in PyTorch, with channels last, which is its faster layout."""
    import torch
    from torch.nn import functional

    torch.set_num_threads(1)
    layers = []
    for layer in network.convolutions:
        size, outputs = layer.weights[:-1].shape
        side = 3 if size % 9 == 0 else 1
        kernel = torch.tensor(layer.weights[:-1].reshape(side, side, -1, outputs)).permute(3, 2, 0, 1)
        kernel = kernel.contiguous(memory_format=torch.channels_last)
        layers.append((kernel.requires_grad_(), torch.tensor(layer.weights[-1], requires_grad=True)))

    def fold(values):
        blocks = values.permute(0, 2, 3, 1).unflatten(2, (-1, 2)).unflatten(1, (-1, 2))
        return blocks.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)

    def forward(images):
        remaining = iter(layers)

        def convolve(values):
            return functional.conv2d(values, *next(remaining), padding="same")

        def block(values):
            return values + convolve(convolve(values.relu()).relu())

        def level(values, below):
            values = block(values)
            if below:
                inner = level(convolve(fold(values).relu()), below - 1)
                values = values + functional.interpolate(convolve(inner.relu()), scale_factor=2)
            return block(values)

        stem = convolve(fold(torch.from_numpy(images).permute(0, 3, 1, 2)))
        return convolve(level(stem, 2).relu())[:, : 4 * MAPS]

    return forward


def rows():
    if not find_spec("torch"):
        return
    import torch

    random, network = np.random.default_rng(0), Network(3, 32)
    network.load([random.normal(0, 0.03, layer.weights.shape) for layer in network.convolutions])
    peer = torch_network(network)
    crops, field = (random.standard_normal(shape, np.float32) for shape in ((4, 64, 64, 3), (1, 512, 512, 3)))

    def step():
        tape = deque()
        network.backward(network.forward(crops, tape), tape)

    difference = np.abs(
        peer(crops)[:, :MAPS].detach().permute(0, 2, 3, 1).numpy() - network.forward(crops)[:, ::2, ::2]
    ).max()
    jobs = (
        ("U-Net gradients, 4 crops of 64 x 64", lambda: (peer(crops).square().sum() / 2).backward(), step),
        ("U-Net maps, 512 x 512", torch.no_grad()(partial(peer, field)), partial(network.forward, field)),
    )
    for name, theirs, ours in jobs:
        yield Row(name, "PyTorch", cpu_seconds(theirs), cpu_seconds(ours), 1, f"maps within {difference:.0e}")


if __name__ == "__main__":
    print_rows(rows())
    print_table(
        ("Data", "Fields", "Steps", "Width", "F1", "Panoptic quality", "Training", "One field"),
        accuracy_rows(),
    )
