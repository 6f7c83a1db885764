"""Lay a mask over a volume by their places in the patient, whatever their grids."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from morphotex.errors import ImageError, abridge
from morphotex.image import Image
from morphotex.io.dicom import is_dicom
from morphotex.io.volumes import zipped
from morphotex.io.volumes.files import is_header, read_scan
from morphotex.io.volumes.scan import Scan, chosen_names
from morphotex.io.volumes.structures import structure_masks
from morphotex.planes import bounds

#: Grids whose voxels lie closer than this share of a voxel are the same.
_SAME_GRID = 0.02
#: The share of a mask that may lie past the edge of its volume.
_MOST_OUTSIDE = 0.1


def volume_mask(files: Sequence[bytes | np.ndarray], image: Image, roi: Sequence[str]) -> np.ndarray:
    """Return 1 where the files outline the structures ``roi``, by name or value, or else any."""
    laid = np.zeros(image.array.shape[:3], np.uint8)
    if isinstance(files[0], bytes) and zipped.is_zip(files[0]):
        files = [*map(bytes, zipped.masks_in(files[0])), *files[1:]]
    if drawn := [file for file in files if isinstance(file, bytes) and is_dicom(file)]:
        for structure in structure_masks(drawn, image, roi):
            place(structure, image, laid)
    for mask in _masks(files):
        if isinstance(mask, np.ndarray):
            if mask.shape != laid.shape:
                raise ImageError(f"It has the shape {mask.shape}, but the volume has {laid.shape}.")
            laid[_chosen(Scan(mask, np.eye(4)), roi)] = 1
        else:
            place(Scan(_chosen(mask, roi), mask.affine), image, laid)
    return laid


def _masks(files: Sequence[bytes | np.ndarray]) -> Iterator[Scan | np.ndarray]:
    """A header is followed by the file of its voxels."""
    rest = iter(files)
    for file in rest:
        if isinstance(file, np.ndarray):
            yield file
        elif not is_dicom(file):
            yield read_scan([file, *map(bytes, islice(rest, is_header(file)))])


def _chosen(mask: Scan, roi: Sequence[str]) -> np.ndarray:
    values, named = mask.values, mask.structures
    if named and not (roi and all(name.isdecimal() and name not in named for name in roi)):
        parts = [named[name] for name in (chosen_names(named, roi) if roi else named)]
    elif roi:
        if unnumbered := [name for name in roi if not name.isdecimal()]:
            raise ImageError(
                f"It names no structure, so give --roi a label's number and not '{unnumbered[0]}'."
            )
        layers = [layer for layer, _ in named.values()] or [values]
        parts = [(layer, int(label)) for layer in layers for label in roi]
    else:
        return _outlined(values)
    inside = parts[0][0] == parts[0][1]
    for layer, value in parts[1:]:
        inside |= layer == value
    if roi and not named and not inside.any() and (held := structures_of(mask)):
        raise ImageError(f"It has no label {' or '.join(roi)}. Choose with --roi from: {abridge(held, 40)}.")
    return inside


def structures_of(mask: Scan) -> list[str]:
    """Return what ``--roi`` can choose in a mask: its names, or else its labels."""
    if mask.structures:
        return [*mask.structures]
    labels = np.unique(mask.values[mask.values > 0])
    return [] if (labels % 1).any() else [str(int(label)) for label in labels]


def _outlined(values: np.ndarray) -> np.ndarray:
    top = np.nanmax(values) if values.dtype.kind == "f" else values.max()
    if top > 0 and np.nanmin(values[:: max(len(values) // 8, 1)]) < -1:
        raise ImageError(
            "It holds negative values, as a scan does. Check that it is the mask and not the image."
        )
    # Floats of up to 1 are probabilities, or a mask that was interpolated.
    return values >= 0.5 if values.dtype.kind == "f" else values > 0


def place(mask: Scan, image: Image, laid: np.ndarray) -> None:
    """Set ``laid``, on the image's grid, to 1 where a mask of booleans is true."""
    if image.affine is None:  # A stack from a microscope has no place but its own grid.
        if mask.values.shape != laid.shape:
            raise ImageError(f"It has the shape {mask.values.shape}, but the stack has {laid.shape}.")
        laid[mask.values] = 1
        return
    if (box := bounds(mask.values.view(np.uint8))) is None:
        return
    shift = np.eye(4)
    shift[:3, 3] = [span.start for span in box]
    part = Scan(mask.values[box], mask.affine @ shift).canonical()
    to_image = np.linalg.solve(image.affine, part.affine)
    inside, corner = _on_grid(part.values, to_image, laid.shape)
    start, stop = np.maximum(corner, 0), np.maximum(np.minimum(corner + inside.shape, laid.shape), 0)
    kept = inside[tuple(map(slice, start - corner, np.maximum(stop - corner, 0)))]
    is_unplaced = not mask.affine[:3, 3].any() and sorted(mask.values.shape) == sorted(laid.shape)
    if is_unplaced and not np.allclose(mask.canonical().affine, image.affine, atol=_SAME_GRID):
        raise ImageError(
            "It has as many voxels as its volume, but its origin is 0 and its spacing or direction differs: "
            "it was saved without the volume's header. Save it again with that header."
        )
    if (share := float(kept.sum() / (inside.sum() or 1))) <= 1 - _MOST_OUTSIDE:
        raise ImageError(_missed(part, image, share))
    laid[tuple(map(slice, start, stop))] |= kept


def _on_grid(mask: np.ndarray, to_image: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask resampled to the image's grid, and the index there of its first voxel."""
    steps, origin = to_image[:3, :3], to_image[:3, 3]
    drift = np.abs(steps - np.eye(3)) @ mask.shape + np.abs(origin - origin.round())
    if drift.max() < _SAME_GRID:
        return mask, origin.round().astype(int)
    from scipy.ndimage import affine_transform

    corners = np.array(list(product(*((-1, side) for side in mask.shape)))) @ steps.T + origin
    # What lies this far outside is refused anyway, and may be vast.
    start, stop = np.clip(
        [corners.min(axis=0), corners.max(axis=0) + 1],
        -np.array(shape) // 4 - 2,
        np.array(shape) * 5 // 4 + 2,
    ).astype(int)
    if (stop <= start).any():
        return np.zeros((1, 1, 1), bool), start
    back = np.linalg.inv(to_image)
    share = affine_transform(
        mask.view(np.uint8) * np.uint8(255),
        back[:3, :3],
        back[:3, :3] @ start + back[:3, 3],
        tuple(stop - start),
        order=1,
        mode="grid-constant",
    )
    return share >= 128, start


def _missed(mask: Scan, image: Image, share: float) -> str:
    assert image.affine is not None
    own, theirs = (
        affine @ [*((np.array(array.shape[:3]) - 1) / 2), 1]
        for affine, array in ((mask.affine, mask.values), (image.affine, image.array))
    )
    where = f"{1 - share:.0%} of it lies outside its volume" if share else "It covers no voxel of its volume"
    return (
        f"{where}: by the headers, their centres are {np.linalg.norm(own - theirs):.0f} mm apart. It may "
        "belong "
        "to another scan, or have lost its origin or direction. Save it with the geometry of this one."
    )
