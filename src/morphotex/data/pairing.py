"""Keep masks out of the samples, and give each sample its own when ``--masks`` asks for them."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from morphotex.data.companions import few, masks_among
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.image_files import ImageFiles
from morphotex.data.legend import infer_legend
from morphotex.data.mask_hints import Hint, describe_hints, mask_hints
from morphotex.data.omissions import leave_out, refuse_heavy_loss
from morphotex.data.options import DataOptions
from morphotex.data.templates import (
    MaskTemplate,
    Pairs,
    ReferringMasks,
    mask_template,
    refuse_shared_masks,
    shared_mask,
)
from morphotex.errors import ConfigError, ImageError, InputError, abridge, count
from morphotex.io.images import read_file
from morphotex.io.volumes.files import is_named_as_volume, read_scan, with_voxels
from morphotex.io.volumes.masks import structures_of
from morphotex.masks.inference import MOST_COLOURS
from morphotex.masks.legend import NUMBERED, describe_legend
from morphotex.pixels import Region


def set_masks_aside(dataset: Dataset, images: ImageFiles, options: DataOptions) -> Dataset:
    """Drop the files that are masks: those that the template leads to, and those that are plainly masks."""
    if options.structures and not options.masks:
        raise ConfigError("--roi chooses structures in masks, but there are none. Give them with --masks.")
    files = dataset.ids
    template = mask_template(options.masks, dataset.root, images.outlining) if options.masks else None
    pairs = (
        template.pairs(sorted(set(files).difference(images.masks)))
        if template and not template.columns
        else {}
    )
    claimed = _masks_in(pairs)
    settled = all((file in pairs) != (file in claimed) for file in files) and not shared_mask(pairs)
    recognised = masks_among(dataset.root, files, images) if options.infer_masks and not settled else set()
    recognised.update(images.masks)
    # A template may lead from another rater's mask too. An image has the better claim.
    claimed = _masks_in({file: masks for file, masks in pairs.items() if file not in recognised})
    pairs = {
        file: masks
        for file, masks in pairs.items()
        if file not in recognised or claimed.isdisjoint([file, *masks])
    }
    claimed = _masks_in(pairs)
    spare = sorted(recognised - claimed - pairs.keys())
    masks = claimed.union(spare)
    dataset = dataset.subset(row for row, file in enumerate(files) if file not in masks)
    if template and template.columns:
        return dataset
    if template:
        _require_clear_pairs(template, pairs, dataset, images, spare)
    if not spare:
        return dataset
    if template:
        advice = "The template leads to none of them. If they outline further objects, a * in it adds them."
    elif offer := _offer(dataset, images, spare):
        advice = f"To use them, add {offer}."
    else:
        advice = (
            "No template was found that gives each to one image; a column of a label table can, as in "
            "--masks '{mask file}'. If they are images, set data.infer_masks=false."
        )
    message = f"Set aside as masks, not images: {count(len(spare), 'file')} ({abridge(spare, 3)}). {advice}"
    return dataset.noting(Finding("unused_mask" if template else "masks", message, tuple(spare)))


def _masks_in(pairs: Pairs) -> set[str]:
    return set().union(*pairs.values())


def _offer(dataset: Dataset, images: ImageFiles, masks: list[str]) -> str:
    referring = [Hint(*each) for each in sorted(images.outlining.items())]
    others = set(masks).difference(*(_masks_in(hint.pairs) for hint in referring))
    return describe_hints([*referring, *mask_hints(dataset.root, dataset.ids, others)], len(dataset))


def _require_clear_pairs(
    template: MaskTemplate, pairs: Pairs, dataset: Dataset, images: ImageFiles, spare: list[str]
) -> None:
    if not pairs:
        if isinstance(template, ReferringMasks):
            advice = "No such file refers to a DICOM series here. Give a template of the masks' paths."
        elif template.has_fields:
            advice = "It starts from the image's folder."
        else:
            advice = "Put {stem} where the image's name goes, as in 'masks/{stem}.png', in quotation marks."
        if offer := _offer(dataset, images, spare):
            advice = f"The masks here are found by {offer}."
        example = (dataset.ids or spare)[0]
        raise InputError(f"--masks '{template.text}' finds no mask, for {example} or any other. {advice}")
    if "*" in template.text and (both := _masks_in(pairs).intersection(pairs)):
        raise InputError(
            f"--masks '{template.text}' takes '{min(both)}' for both an image and a mask. "
            "Spell out what the * stands for."
        )


def attach_masks(
    dataset: Dataset, images: ImageFiles, text: str, options: DataOptions, *, labelled: bool
) -> Dataset:
    """Fill in each sample's masks by the template ``text``, and work out what their values mean."""
    template = mask_template(text, dataset.root, images.outlining)
    # The sample of one of several objects is named for its image and a number.
    files = {s.id: re.sub(r"#\d+$", "", s.id) if template.columns else s.id for s in dataset.samples}
    pairs = {s.id: masks for s in dataset.samples if (masks := template.find(files[s.id], s.extras))}
    if not options.share_masks:
        refuse_shared_masks(template, pairs, "set data.share_masks=true")
    missing = [image for image in dataset.ids if image not in pairs]
    # Outlining only some images is usual for a segmenter; for a classifier it would thin out a class.
    if labelled or not pairs:
        advice = "Add their masks (all black where there is no object), or leave out --masks."
        refuse_heavy_loss(dataset, missing, f"have no mask at '{text}'", advice)
    dataset = leave_out(dataset, missing, "missing_mask", f"with no mask at '{text}'")
    paths = {
        image: [file for mask in masks for file in with_voxels(dataset.root / mask)]
        for image, masks in pairs.items()
    }
    dataset = dataset.having_read("masks", (path for own in paths.values() for path in own))
    samples = []
    for sample in dataset.samples:
        first, *others = own = paths[sample.id]
        digests = " ".join(dataset.files[str(dataset.file_name(path))] for path in own)
        samples.append(replace(sample, mask=first, other_masks=tuple(others), mask_digest=digests))
    legend = infer_legend((own[0] for own in paths.values()), options.mask_colours)
    if dataset.target_type.by_object and len(legend) > MOST_COLOURS and not options.mask_colours:
        # Each object has a colour of its own, so the masks that were not looked at have others.
        legend = tuple(entry for entry in legend if entry[1] != Region.OBJECT)
    decoding = replace(dataset.decoding, mask_legend=legend, roi=options.structures)
    dataset = replace(dataset, samples=tuple(samples), decoding=decoding)
    dataset = dataset.noting(_several_finding(pairs))
    if not options.structures:
        dataset = dataset.noting(_structures_finding([own[0] for own in paths.values()]))
    if not legend or (legend == NUMBERED and dataset.target_type.by_object) or options.mask_colours:
        return dataset
    message = f"The masks are read as {describe_legend(legend)}. If that is wrong, set data.mask_colours."
    return dataset.noting(Finding("masks", message))


def _structures_finding(masks: list[Path]) -> Finding | None:
    """A kidney and its tumour would be measured as one object, which is seldom what is meant."""
    for mask in few([mask for mask in masks if is_named_as_volume(mask.name)]):
        with suppress(ImageError):  # Decoding reports it.
            if len(held := structures_of(read_scan([*map(read_file, with_voxels(mask))]))) > 1:
                message = (
                    f"Masks such as '{mask.name}' hold several structures, which are measured as one object. "
                    f"To measure only some, choose with --roi from: {abridge(held, 12)}."
                )
                return Finding("several_structures", message)
    return None


def _several_finding(pairs: Pairs) -> Finding | None:
    if not (several := tuple(image for image, masks in pairs.items() if len(masks) > 1)):
        return None
    message = (
        f"Several masks are laid over each other for {count(len(several), 'image')}: "
        f"'{several[0]}' has {abridge(pairs[several[0]], 3)}."
    )
    return Finding("masks", message, several)
