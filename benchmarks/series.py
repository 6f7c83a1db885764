"""Listing and reading a DICOM series beside SimpleITK."""

import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from benchmarks.timing import Row, cpu_seconds, print_rows, real_data
from morphotex.data.image_files import _read_header
from morphotex.io.decoding import Decoding
from morphotex.model.inputs import image_refs
from tests.io.series import phantom, saved, slices


def ours(folder):
    _read_header.cache_clear()
    ((_, ref),) = image_refs(folder, volumes=True)
    return ref.open(Decoding(shape=(1, 1, 1)))[0].array


def theirs(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder))


def row(name, folder):
    tracemalloc.start()
    array, peak = ours(folder), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    is_same = np.allclose(array, sitk.GetArrayFromImage(sitk.DICOMOrient(theirs(folder), "LPS")), rtol=1e-6)
    agreement = f"{'The same' if is_same else 'OTHER'} voxels; ours holds {peak / array.nbytes:.2f} copies"
    times = (cpu_seconds(lambda read=read: read(folder), repeats=3, warm_up=False) for read in (theirs, ours))
    return Row(f"List and read {name}", "ImageSeriesReader", *times, 1, agreement)


def rows():
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    ours(ct := real_data("ibsi") / "ibsi_1_ct_radiomics_phantom/dicom/image")
    yield row("IBSI's CT, 204 x 201 x 60", ct)
    yield row("a PET series of 48 slices", real_data("dicom_series") / "STS_002/PET/image")
    with TemporaryDirectory() as folder:
        saved(Path(folder), slices(phantom(shape=(400, 512, 512))))
        yield row("512 x 512 x 400", Path(folder))


if __name__ == "__main__":
    print_rows(rows())
