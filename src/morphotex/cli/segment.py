"""The ``segment`` command."""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

import morphotex
from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, finding_lines, note


@arg.data_options("channel", "channel_pattern")
def segment(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="An image, or a folder of images.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where masks, outlines and tables go.")],
    overrides: arg.Overrides = None,
    masks: Annotated[
        str | None, typer.Option(metavar="TEMPLATE", help="Mask files among the images, to pass over.")
    ] = None,
    json: arg.Json = False,
    **options: Any,
) -> Output:
    """Find cells and nuclei with no labels; write masks, outlines and measurements.

    An image that cannot be read is named and left out, and the exit status is then 2.

    \b
    Examples:
      morphotex segment fields --out found
      morphotex segment smears --out found segment=kmeans segment.k=4
      morphotex segment sputum --out found classifier=nucleus_rules
    """
    from morphotex.cli.bars import Bars

    done = morphotex.segment(path, *overrides or (), out=out, masks=masks, progress=Bars(), **options)
    images, findings = done.images.to_dict("records"), [found.to_dict() for found in done.findings]
    failed = [image for image in images if image["status"] == "error"]
    document = {"out": out, "images": images, "objects": len(done.objects), "findings": findings}
    for line in finding_lines(done.findings):
        note(line)
    if failed:
        first = f"'{failed[0]['sample']}': {failed[0]['message']}"
        message = f"{len(failed)} of {len(images)} images could not be segmented. {first}"
        document["error"] = {"kind": "image", "message": message}
        note(f"Error: {message}")
    lines = _summary([image for image in images if image["status"] != "error"])
    lines.append(f"Wrote masks, labels, outlines, overlays, images.csv and objects.csv to {out}")
    if verdicts := Counter(image["verdict"] for image in images if image.get("verdict")):
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        lines.append(f"By uncalibrated rules, which are no diagnosis: {counts}")
    return Output(document, lines, 2 if failed else 0)


def _summary(images: list[dict[str, Any]]) -> list[str]:
    """Say how much was found, and what the segmenter took the images to be."""
    from morphotex.segmentation.scenes import BLOOD_FILM

    counted = "nuclei" if "nuclei" in images[0] else "objects"
    doubted = sum(image["status"] != "ok" for image in images)
    lines = [f"Images: {len(images)}" + f" ({doubted} in doubt)" * bool(doubted)]
    lines.append(f"{counted.capitalize()}: {sum(image[counted] for image in images):,}")
    alike = defaultdict(list)
    for image in images:
        if image.get("diameter"):
            channel = f" in the channel {image['channel']}" if image.get("channel") else ""
            sized = "red cells" if image["stain"] == BLOOD_FILM else f"{image['polarity']} nuclei"
            alike[f"{image['stain']}, {sized}{channel}"].append(image["diameter"])
    return lines + [
        f"Taken for {look}, about {median(diameters):.0f} pixels across: {len(diameters)} of {len(images)}"
        for look, diameters in alike.items()
    ]
