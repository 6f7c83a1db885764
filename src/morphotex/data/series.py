"""Take a data set's DICOM series as volumes, unless it is labelled or outlined slice by slice."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from morphotex.data.findings import Finding
from morphotex.data.image_files import ImageFiles, image_files
from morphotex.data.listings import Listings
from morphotex.data.matching import FileIndex
from morphotex.data.options import DataOptions
from morphotex.data.templates import MaskTemplate
from morphotex.errors import InputError, abridge
from morphotex.io.folders import locate_beside
from morphotex.io.tables.numbers import is_number
from morphotex.io.tables.sheet import read_sheet

_PROBES = 2000


def listed_images(root: Path, names: Sequence[str], options: DataOptions) -> ImageFiles:
    """Sort a data set's image files."""
    images = image_files(
        root, names, False if options.volumes is None and options.regions else options.volumes
    )
    if options.volumes is None and images.series:
        series = [images.files[name] for name in images.series]
        with suppress(InputError):  # It is reported when the option is used.
            if _has_masks_of_slices(root, series, options) or _has_rows_of_slices(root, series, options):
                return image_files(root, names, volumes=False)
    if options.modality:
        images = _without_rest(
            images, [n for n, own in images.series.items() if own.modality == options.modality]
        )
    return _without_rest(
        images, images.outlining.get((options.masks or "").upper(), {}).keys() & images.series
    )


def _without_rest(images: ImageFiles, wanted: Collection[str]) -> ImageFiles:
    """Set aside the other series of the studies that have a wanted one."""
    studies = {images.series[name].study for name in wanted}
    if not (rest := {name for name, own in images.series.items() if own.study in studies}.difference(wanted)):
        return images
    return images._replace(
        files={name: own for name, own in images.files.items() if name not in rest},
        series={name: own for name, own in images.series.items() if name not in rest},
        aside=sorted(rest.union(images.aside)),
    )


def _has_masks_of_slices(root: Path, series: Sequence[list[str]], options: DataOptions) -> bool:
    if not options.masks or (template := MaskTemplate(options.masks, Listings(root))).columns:
        return False
    each = series if template.has_fields else ()
    return any(len({masks[0] for masks in template.pairs(own).values()}) > 1 for own in each)


def _has_rows_of_slices(root: Path, series: Sequence[list[str]], options: DataOptions) -> bool:
    """Say whether a column names slices other than the first. Any number could find a numbered file."""
    if options.labels is None:
        return False
    sheet = read_sheet(locate_beside(options.labels, root, "The label table"), options.encoding)
    later, firsts = FileIndex(name for own in series for name in own[1:]), FileIndex(own[0] for own in series)
    columns = ([cell for cell in cells[:_PROBES] if cell] for cells in sheet.cells.values())
    return any(
        2 * sum(not is_number(cell) and later.knows(cell) and not firsts.knows(cell) for cell in cells)
        > len(cells)
        for cells in columns
    )


def series_findings(images: ImageFiles) -> list[Finding]:
    findings = []
    if several := [name for name in images.series if images.files[name][1:]]:
        message = (
            f"Each DICOM series is one sample, a volume; there {'are' if several[1:] else 'is'} "
            f"{len(several)}. To take each slice as a sample, set data.volumes=false."
        )
        findings.append(Finding("layout", message))
    if aside := tuple(images.aside):
        message = (
            "Set aside as localisers, screenshots or reports, or as series of another modality or with no "
            f"mask that refers to them: {abridge(aside, 3)}."
        )
        findings.append(Finding("not_in_series", message, aside))
    return findings
