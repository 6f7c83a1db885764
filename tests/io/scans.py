"""DICOM files, written by pydicom."""

from io import BytesIO

import numpy as np
import pydicom
from pydicom.encaps import encapsulate


def item(**fields):
    dataset = pydicom.Dataset()
    dataset.update(fields)
    return dataset


def frame(pixels, photometric="MONOCHROME2", bits=None, **fields):
    file = item(SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage)
    file.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    for name in ("PixelPaddingValue", "PixelPaddingRangeLimit"):
        if name in fields:
            file.add_new(name, "SS" if fields[name] < 0 else "US", fields.pop(name))
    file.update(fields)
    return file


def written(file, syntax=None, stream=None):
    """Return a file's bytes. ``stream`` takes the place of its pixels."""
    if syntax:
        file.file_meta.TransferSyntaxUID = syntax
    if stream:
        file.PixelData = encapsulate([bytes(stream)])
        file["PixelData"].VR = "OB"
    pydicom.dcmwrite(buffer := BytesIO(), file, enforce_file_format=True)
    return buffer.getvalue()


def scan(pixels, photometric="MONOCHROME2", bits=None, **fields):
    return written(frame(pixels, photometric, bits, **fields))


def head(seed=0, padding=None, side=64):
    """Return a CT slice in Hounsfield units: soft tissue in air, and ``padding`` in the corners."""
    radius = np.hypot(*np.mgrid[:side, :side] - side / 2)
    units = np.where(radius < side / 3, np.random.default_rng(seed).integers(0, 101, radius.shape), -1000)
    return np.where(radius > side / 2, padding or units, units).astype(np.int16)
