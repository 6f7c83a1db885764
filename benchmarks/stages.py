"""Every filter, segmenter, descriptor, selector and classifier, on a small and a large input.

Most have no peer, so each is set beside a yardstick: scikit-image's LBP of the same image, or a default
scikit-learn random forest on the same table. No ratio is aimed for; this finds what grows out of bounds.
"""

from functools import partial

import cv2
import numpy as np
from skimage import data, feature
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.timing import Row, cpu_seconds, print_rows
from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.learners import NaiveBayesClassifier
from morphotex.pixels import to_grey
from morphotex.segmentation.trained import TrainedSegmenter

CATALOG = Catalog()
IMAGES = ((120, 90), (2000, 1500))
TABLES = ((150, 20), (4000, 100))
#: These need a trained model, named columns or a download.
LEFT_OUT = {"none", "model", "columns", "kidney_eight", "nucleus_rules", "dinov2", "dinov2_layers"}


def stages(group):
    for name in sorted(set(CATALOG.options(group)) - LEFT_OUT):
        (settings,) = resolve([f"{group}={name}"], CATALOG)
        offered = {"random_state": 0, "estimator": NaiveBayesClassifier()}
        yield f"{group}={name}", CATALOG.build(group, settings.recipe.stage(group), **offered)


def image_rows(size):
    image = cv2.resize(data.immunohistochemistry(), size, interpolation=cv2.INTER_CUBIC)
    mask = cv2.circle(np.zeros(size[::-1], np.uint8), (size[0] // 2, size[1] // 2), size[1] // 3, 2, -1)
    yardstick = cpu_seconds(partial(feature.local_binary_pattern, to_grey(image), 8, 1), repeats=2)
    jobs = {name: partial(stage.apply, image) for name, stage in stages("preprocess")}
    for name, stage in stages("segment"):
        if isinstance(stage, TrainedSegmenter):
            stage.fit(
                [cv2.resize(image, IMAGES[0])], [cv2.resize(mask, IMAGES[0], interpolation=cv2.INTER_NEAREST)]
            )
        jobs[name] = partial(stage.segment, image)
    jobs |= {
        name: partial(stage.describe, image, mask if stage.needs_mask else None)
        for name, stage in stages("descriptor")
    }
    for name, job in jobs.items():
        small = size == IMAGES[0]
        yield Row(
            f"{name}, {size[0]} x {size[1]}",
            "an LBP",
            yardstick,
            cpu_seconds(job, repeats=1, warm_up=small),
            0,
        )


def table_rows(shape):
    X, y = make_classification(*shape, n_informative=8, n_classes=3, flip_y=0.05, random_state=1)

    def job(stage):
        stage.fit(X, y)
        return stage.predict(X) if hasattr(stage, "predict") else None

    timed = partial(cpu_seconds, repeats=1, warm_up=shape == TABLES[0])
    yardstick = timed(partial(job, RandomForestClassifier(random_state=0)))
    for group in ("clean", "select", "classifier"):
        for name, stage in stages(group):
            yield Row(
                f"{name}, {shape[0]} x {shape[1]}", "a forest", yardstick, timed(partial(job, stage)), 0
            )


def rows():
    for size in IMAGES:
        yield from image_rows(size)
    for shape in TABLES:
        yield from table_rows(shape)


if __name__ == "__main__":
    print_rows(rows())
