"""Images whose pixels differ in size, which every stage takes to be alike."""

from math import prod, sqrt

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.executors.local import thread_map
from morphotex.io import dicom, tiff
from morphotex.io.folders import is_dicom_file

#: The ratio of spacings at which areas differ by a tenth.
_TOLERATED = 1.05


def spacing_finding(dataset: Dataset, workers: int | None) -> Finding | None:
    """Compare the pixel spacings that DICOM, ImageJ and OME files state."""
    files = {sample.id: sample.path for sample in dataset.samples if sample.path}
    tiffs = [name for name in files if name.casefold().endswith((".tif", ".tiff"))]
    scans = [name for name in files if is_dicom_file(dataset.root, name)]
    sides = {
        name: sqrt(prod(spacing))
        for read, names in ((tiff.pixel_spacing, tiffs), (dicom.pixel_spacing, scans))
        for name, spacing in zip(names, thread_map(read, map(files.__getitem__, names), workers), strict=True)
        if spacing
    }
    if not sides:
        return None
    finest, coarsest = min(sides, key=sides.__getitem__), max(sides, key=sides.__getitem__)
    if (ratio := sides[coarsest] / sides[finest]) <= _TOLERATED:
        return None
    message = (
        f"The pixel spacing differs between images, from {sides[finest]:.3g} mm in '{finest}' to "
        f"{sides[coarsest]:.3g} mm in '{coarsest}'. Sizes and textures are measured in pixels, so the same "
        f"object has {ratio**2:.1f} times the area in the first. Resample images and masks to one spacing."
    )
    return Finding("spacing", message, (finest, coarsest))
