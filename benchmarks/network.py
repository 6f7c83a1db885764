"""Time DINOv2-small beside torch, on one core. It downloads the network once; torch is in the deep extra."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from skimage import data

from benchmarks.timing import Row, cpu_seconds, print_rows
from morphotex.descriptors import DeepEmbedding
from morphotex.descriptors.networks.torch_network import TorchNetwork

TARGETS = {"float32": 2, "int8": 4}


def rows():
    if not find_spec("torch"):
        print("The peer needs the 'deep' extra, which is not installed.")
        return
    image = np.ascontiguousarray(data.immunohistochemistry()[:224, :224])
    ours = [DeepEmbedding(device="cpu", precision=precision).network() for precision in TARGETS]
    peer = TorchNetwork(ours[0].weights, len(image), "cpu", legacy=True)
    jobs = [partial(network.embed, image) for network in (peer, *ours)]
    # In turns, so that other work on the machine slows each alike.
    peer_seconds, *seconds = np.min([[cpu_seconds(job, repeats=2) for job in jobs] for _ in range(6)], axis=0)
    exact, *embeddings = (job().astype(float) for job in jobs)
    for (precision, target), own, found in zip(TARGETS.items(), seconds, embeddings, strict=True):
        cosine = found @ exact / np.linalg.norm(found) / np.linalg.norm(exact)
        agreement = f"cosine {cosine:.6f}; largest difference {np.abs(found - exact).max():.1g}"
        yield Row(f"DINOv2-small, 224 pixels, {precision}", "torch", peer_seconds, own, target, agreement)


if __name__ == "__main__":
    print_rows(rows())
