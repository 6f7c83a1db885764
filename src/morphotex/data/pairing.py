"""Keep masks out of the samples, and give each sample its own when ``--masks`` asks for them."""

from collections import Counter
from dataclasses import replace

from morphotex.data.companions import recognise_masks
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.legend import infer_legend
from morphotex.data.omissions import leave_out, refuse_heavy_loss
from morphotex.data.options import DataOptions
from morphotex.data.templates import MaskTemplate
from morphotex.errors import InputError, abridge, count
from morphotex.masks.legend import describe_legend


def set_masks_aside(dataset: Dataset, options: DataOptions) -> Dataset:
    """Drop the files that are masks: those that the template leads to, and those that are plainly masks."""
    template = MaskTemplate(options.masks, dataset.root) if options.masks else None
    stated = {}
    if template and not template.columns:
        stated = {image: mask for image in dataset.ids if (mask := template.find(image, {}))}
    claimed = set(stated.values())
    settled = claimed.union(stated)
    in_doubt = options.infer_masks and not settled.issuperset(dataset.ids)
    recognised = recognise_masks(dataset.root, dataset.ids) if in_doubt else {}
    spare = sorted(recognised.keys() - settled)
    routes = Counter(recognised[mask] for mask in spare if recognised[mask])
    route = min(routes, key=lambda route: (-routes[route], route), default="")
    if template and not template.columns and not stated:
        advice = (
            f"The masks here are found by --masks '{route}'."
            if route
            else "It starts from the image's folder."
        )
        raise InputError(
            f"--masks '{template.text}' finds no mask, for {dataset.ids[0]} or any other. {advice}"
        )
    masks = claimed.union(spare)
    dataset = dataset.subset(row for row, image in enumerate(dataset.ids) if image not in masks)
    if not spare or (template and template.columns):
        return dataset
    advice = (
        f"To use them, add --masks '{route}'." if route else "If they are images, set data.infer_masks=false."
    )
    if template:
        advice = "The template leads to none of them; merge an image's masks into one file."
    message = f"Set aside as masks, not images: {count(len(spare), 'file')} ({abridge(spare, 3)}). {advice}"
    return dataset.noting(Finding("unused_mask" if template else "masks", message, tuple(spare)))


def attach_masks(
    dataset: Dataset, template: MaskTemplate, options: DataOptions, *, labelled: bool
) -> Dataset:
    """Fill in each sample's mask, and work out what the masks' colours mean."""
    masks = {sample.id: template.find(sample.id, sample.extras) for sample in dataset.samples}
    missing = [image for image, mask in masks.items() if mask is None]
    # Outlining only some images is usual for a segmenter; for a classifier it would thin out a class.
    if labelled or len(missing) == len(masks):
        advice = "Add their masks (all black where there is no object), or leave out --masks."
        refuse_heavy_loss(dataset, missing, f"have no mask at '{template.text}'", advice)
    dataset = leave_out(dataset, missing, "missing_mask", f"with no mask at '{template.text}'")
    dataset = dataset.having_read("masks", (dataset.root / mask for mask in masks.values() if mask))
    samples = []
    for sample in dataset.samples:
        mask = dataset.root / str(masks[sample.id])
        samples.append(replace(sample, mask=mask, mask_digest=dataset.files[str(dataset.file_name(mask))]))
    legend = infer_legend((sample.mask for sample in samples if sample.mask), options.mask_colours)
    dataset = replace(dataset, samples=tuple(samples), decoding=replace(dataset.decoding, mask_legend=legend))
    if not legend or options.mask_colours:
        return dataset
    message = f"The masks are read as {describe_legend(legend)}. If that is wrong, set data.mask_colours."
    return dataset.noting(Finding("masks", message))
