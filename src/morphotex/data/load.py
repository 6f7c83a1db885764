"""Data options to a `Dataset`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from morphotex.data import cases, classes, groups
from morphotex.data.channel_files import join_channel_files, labels_part_fields
from morphotex.data.dataset import Dataset
from morphotex.data.dicom_patients import join_dicom_patients
from morphotex.data.findings import Finding
from morphotex.data.found_tables import use_found_tables
from morphotex.data.image_files import ImageFiles
from morphotex.data.labels import attach_labels
from morphotex.data.layout import read_layout
from morphotex.data.mask_classes import attach_mask_classes, set_class_images_aside
from morphotex.data.options import DataOptions
from morphotex.data.pairing import attach_masks, set_masks_aside
from morphotex.data.regions.attach import attach_regions
from morphotex.data.sample import Sample
from morphotex.data.samples import notice, sample_path
from morphotex.data.series import listed_images, series_findings
from morphotex.data.tables.stated import stated_options
from morphotex.data.tables.training import read_table
from morphotex.data.targets import Classes, Target
from morphotex.data.versions.snapshot import snapshot, without_outputs
from morphotex.errors import ConfigError, InputError, abridge, count
from morphotex.io.archives import is_archive
from morphotex.io.decoding import Decoding
from morphotex.io.folders import (
    images_among,
    is_clutter,
    locate_beside,
    named_thumbnails,
    resolved,
    split_name,
)
from morphotex.io.images import FORMATS
from morphotex.io.volumes.files import FORMATS as VOLUME_FORMATS


def read_dataset(
    options: DataOptions,
    *,
    samples_dir: Path,
    workers: int | None = None,
    labelled: bool = True,
    target: type[Target] = Classes,
) -> Dataset:
    """List, hash, label and group a data set's files. Only a few are decoded, to tell masks from images.

    Parameters
    ----------
    samples_dir : Path
        Where embedded samples are made.
    labelled : bool
        Whether every sample needs a class. If not, classes are still read where there are any.
    """
    root = locate(options, samples_dir)
    state = without_outputs(whole := snapshot(root, workers), root)
    outputs = whole.files.keys() - state.files.keys()
    if root.is_dir():
        if not (names := images_among(root, state.files)):
            raise InputError(_no_images(root, list(state.files), outputs))
        if options.volumes is None and target.in_masks:  # Objects are found in pictures.
            options = options.model_copy(update={"volumes": False})
        images = listed_images(root, names, options)
        samples = tuple(
            Sample.of_files(name, [(root / file, state.files[file]) for file in files if file in state.files])
            for name, files in sorted(images.files.items())
        )
        dataset = Dataset(
            _printable(root.name), root, state.version, state.files, samples, target_type=target
        ).noting(*series_findings(images))
        if thumbnails := tuple(named_thumbnails(state.files)):
            message = (
                f"Passed over as thumbnails: {abridge(thumbnails, 3)}. If they are samples, take 'thumb' out"
                " of the names."
            )
            dataset = dataset.noting(Finding("thumbnails", message, thumbnails))
        dataset = _describe_images(dataset, images, options, workers, labelled, outputs)
        dataset = cases.as_cases(_with_printable_names(dataset))
    else:
        dataset = read_table(options.model_copy(update={"path": root}), state.version, state.files, target)
        dataset = classes.require_classes(classes.name_classes(dataset, options), options)
    dataset = replace(
        dataset, name=options.name or (None if options.path else options.sample) or dataset.name
    )
    embedded = notice(root)
    return dataset.noting(Finding("embedded_sample", embedded) if embedded else None)


def locate(options: DataOptions, samples_dir: Path) -> Path:
    """Return the absolute path of the folder or table that the options mean, making an embedded sample."""
    if options.path is None:
        if options.sample is None:
            raise ConfigError("This data set does not come with Morphotex. Say where it is with --data PATH.")
        return sample_path(options.sample, samples_dir).resolve()
    path = options.path.expanduser()
    if not path.exists():
        raise InputError(f"'{path}' does not exist. Give a folder of images, or a table.")
    if path.is_file() and is_archive(path):
        raise InputError(f"'{path}' is an archive. Unpack it, or run: morphotex data add '{path}'")
    if path.is_file() and images_among(path.parent, [path.name]):
        raise InputError(f"'{path}' is one image. Give the folder that holds all of them.")
    inner = path / (options.subfolder or "")
    return resolved(inner if inner.is_dir() else path)


def _describe_images(
    dataset: Dataset,
    images: ImageFiles,
    options: DataOptions,
    workers: int | None,
    labelled: bool,
    outputs: set[str],
) -> Dataset:
    # Regions carry their own labels.
    labelled = labelled and options.regions is None and options.mask_classes is None
    apart = replace(dataset, decoding=Decoding(axes=options.axes or ""))
    dataset = join_channel_files(apart, options, needs_folders=labelled and options.labels is None)
    dataset = set_masks_aside(set_class_images_aside(dataset, options), images, options)
    if options.case_pattern is not None:
        if options.case:
            raise ConfigError("--case and --case-pattern both name the cases. Give one of them.")
        dataset = cases.cases_by_pattern(dataset, options.case_pattern)
    if options.labels is not None:
        table = locate_beside(options.labels, dataset.root, "The label table")
        dataset = attach_labels(joined := dataset, table, options, labelled=labelled)
        if not options.channel_pattern and labels_part_fields(joined, dataset):
            options = options.model_copy(update={"infer_channels": False})
            return _describe_images(apart, images, options, workers, labelled, outputs)
        dataset = cases.with_case_labels(dataset)
    elif options.regions is None and options.label:
        raise ConfigError("--label names a column, but there is no table. Give one with --labels FILE.")
    dataset = classes.name_classes(read_layout(dataset, options, labelled=labelled), options)
    if dataset.target_type.by_object:
        dataset = dataset.with_samples(replace(sample, label="") for sample in dataset.samples)
    if labelled:
        dataset = classes.note_empty_folders(classes.require_classes(dataset, options), outputs)
    if options.labels is None and (options.regions is None or stated_options(options)):
        dataset = use_found_tables(dataset, options)
    if options.group_pattern is not None:
        dataset = groups.join_groups(dataset, groups.pattern_keys(dataset, options.group_pattern))
    if options.group or options.group_pattern:
        cases.require_unshared_names(dataset)
    dataset = cases.grouped_by_case(dataset)
    if options.infer_groups:
        dataset = join_dicom_patients(groups.join_roboflow_copies(dataset), workers)
    if options.masks:
        dataset = attach_masks(dataset, images, options.masks, options, labelled=labelled)
    if options.mask_classes:
        return attach_mask_classes(dataset, options.mask_classes, options, workers)
    return dataset if options.regions is None else attach_regions(dataset, options)


def _no_images(root: Path, files: list[str], outputs: set[str]) -> str:
    if images_among(root, outputs):
        return f"The pictures in '{root}' are outputs of Morphotex, which are never data. Give other images."
    kinds = Counter(split_name(file)[2].casefold() or "unnamed" for file in files if not is_clutter(file))
    held = abridge(count(number, f"{suffix} file") for suffix, number in kinds.most_common())
    return (
        f"There is no image in '{root}', which {f'holds {held}' if kinds else 'is empty'}. "
        f"Give a folder of pictures ({FORMATS}) or volumes ({VOLUME_FORMATS}), or a table's file itself."
    )


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _with_printable_names(dataset: Dataset) -> Dataset:
    """Escape the bytes of file names that are not UTF-8, which no report or table could hold."""
    if (names := "".join(dataset.files)) == _printable(names):
        return dataset
    samples = tuple(
        replace(
            s,
            id=_printable(s.id),
            label=_printable(s.label),
            group=_printable(s.group),
            case=_printable(s.case),
        )
        for s in dataset.samples
    )
    findings = tuple(
        replace(finding, message=_printable(finding.message), files=tuple(map(_printable, finding.files)))
        for finding in dataset.findings
    )
    return replace(dataset, samples=samples, findings=findings)
