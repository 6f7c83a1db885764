"""Radiomic features from files against PyRadiomics, both resampling linearly to 1 mm, in bins of 25 HU."""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np

from benchmarks.timing import Row, cpu_seconds, print_rows, real_data
from morphotex.descriptors import Radiomics
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef

PYRADIOMICS = """
import json, logging, sys, time
import SimpleITK, radiomics
from radiomics.featureextractor import RadiomicsFeatureExtractor

radiomics.setVerbosity(logging.ERROR)
SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
extractor = RadiomicsFeatureExtractor(
    resampledPixelSpacing=[1, 1, 1], interpolator="sitkLinear", binWidth=25, additionalInfo=False
)
pairs, times = json.load(sys.stdin), []
for _ in range(2):
    start = time.process_time()
    volumes = [float(extractor.execute(*pair)["original_shape_MeshVolume"]) for pair in pairs]
    times.append(time.process_time() - start)
print(json.dumps([min(times), volumes]))
"""

FIRST_CALL = """
import time, numpy as np
from morphotex.descriptors import Radiomics
from morphotex.image import Image

image = Image.of_volume(np.arange(512).reshape(8, 8, 8), (2.5, 0.7, 0.7), modality="CT")
start = time.process_time()
Radiomics(dimensions=3).measure(image, (image.array % 7 > 0).astype(np.uint8))
print(time.process_time() - start)
"""


def pyradiomics(pairs):
    """Time the peer in an environment of its own. With no GPU, this fork runs PyRadiomics' own code."""
    command = ["uv", "run", "--isolated", "--no-project", "--python", sys.executable]
    command += ["--with", "pyradiomics-cuda", "python", "-P", "-c", PYRADIOMICS]
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    given = json.dumps([list(map(str, pair)) for pair in pairs])
    return json.loads(subprocess.check_output(command, input=given, env=one_core, text=True).splitlines()[-1])


def row(job, pairs, target):
    descriptor, decoding = (
        Radiomics(spacing=1, bin_width=25, dimensions=3),
        Decoding(modality="CT", shape=(1,) * 3),
    )

    def ours():
        opened = (ImageRef(*pair).open(decoding) for pair in pairs)
        return np.array([descriptor.measure(image, mask.array) for image, mask in opened])

    seconds, volumes = pyradiomics(pairs)
    column = [column.name for column in descriptor.columns()].index("radiomics.morph_volume")
    agreement = f"volumes differ by {np.median(np.abs(ours()[:, column] / volumes - 1)):.1%} (median)"
    return Row(job, "PyRadiomics", seconds / len(pairs), cpu_seconds(ours) / len(pairs), target, agreement)


def compilation_seconds():
    with tempfile.TemporaryDirectory() as cache:
        empty = os.environ | {"NUMBA_CACHE_DIR": cache}
        return float(subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=empty))


def rows():
    nodules, phantom = real_data("lidc_nodules"), real_data("ibsi") / "ibsi_1_ct_radiomics_phantom/nifti"
    images = sorted((nodules / "images").iterdir())
    yield row("A lung nodule", [(image, nodules / "masks" / image.name) for image in images], 7)
    yield row("IBSI's CT phantom", [(phantom / "image/phantom.nii.gz", phantom / "mask/mask.nii.gz")], 17)


if __name__ == "__main__":
    print_rows(rows())
    print(f"\nThe first call, which compiles, takes {compilation_seconds():.1f} s.")
