"""Two 100 x 80 images, and annotations of them."""

import json

from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions
from tests.data.files import encoded, noise

CELL, DUST = ("cell", (10, 20, 30, 60)), ("dust", (40, 70, 60, 90))
EXPECTED = {"images/a.png": (CELL, DUST), "images/b.png": ()}
HEADER = "image,class,xmin,ymin,xmax,ymax\n"


def voc(*objects, name="a.png", width=100):
    tags = "".join(
        f"<object><name>{kind}</name><bndbox><xmin>{left + 1}</xmin><ymin>{top + 1}</ymin>"
        f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
        for kind, (top, left, bottom, right) in objects
    )
    size = f"<size><width>{width}</width><height>80</height></size>"
    return f"<annotation><filename>{name}</filename>{size}{tags}</annotation>"


def coco(**second):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": "a.png"}, {"id": 8, "file_name": "b.png"}],
            "categories": [{"id": 1, "name": "cell"}, {"id": 5, "name": "dust"}],
            "annotations": [
                {"image_id": 7, "category_id": 1, "bbox": [20, 10, 40, 20]},
                {"image_id": 7, "category_id": 5, "bbox": [70, 40, 20, 20]} | second,
            ],
        }
    )


def read_files(root, files, images=tuple(EXPECTED), shape=(80, 100), **options):
    """Read images with these files; the regions are the first one, or its folder."""
    pictures = {name: encoded(noise(shape, seed)) for seed, name in enumerate(images)}
    for name, content in (pictures | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    options["regions"] = options.get("regions") or root / next(iter(files)).split("/")[0]
    return read_dataset(DataOptions(path=root, **options), samples_dir=root, workers=1)


def boxes(dataset):
    return {sample.id: sample.boxes for sample in dataset.samples}


def findings(dataset):
    return {finding.kind: finding.files for finding in dataset.findings}


def said(dataset):
    return " ".join(finding.message for finding in dataset.findings)


YOLO = "0 0.4 0.25 0.4 0.25\n1 0.8 0.625 0.2 0.25\n"
