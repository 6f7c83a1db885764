"""What `morphotex segment` writes, by scikit-image: python segment_by_hand.py IMAGES OUT RADIUS"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from PIL import Image
from roifile import ImagejRoi, roiwrite
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

PROPERTIES = (
    *("label", "centroid", "bbox", "area", "perimeter", "axis_major_length", "axis_minor_length"),
    *("eccentricity", "solidity", "extent", "moments_hu"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
)


def nuclei(image, radius):
    smooth = filters.gaussian(np.log1p(image, dtype=np.float32), 2)
    inside = smooth > filters.threshold_otsu(smooth)
    depth = ndimage.distance_transform_edt(inside)
    peaks = feature.peak_local_max(depth, min_distance=radius, exclude_border=False)
    markers = np.zeros(image.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    return segmentation.watershed(-depth, markers, mask=inside)


def write(image, labels, stem):
    rings = [
        max(measure.find_contours(np.pad(region.image, 1)), key=len)[:, ::-1] + region.bbox[1::-1] - 0.5
        for region in measure.regionprops(labels)
    ]
    shapes = [
        {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [r.tolist()]}} for r in rings
    ]
    Path(f"{stem}.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": shapes}))
    roiwrite(
        f"{stem}.zip", [ImagejRoi.frompoints(ring, name=str(n)) for n, ring in enumerate(rings)], mode="w"
    )
    tifffile.imwrite(f"{stem}.tif", labels, compression="zlib", compressionargs={"level": 1})
    Image.fromarray(labels > 0).save(f"{stem}_mask.png", compress_level=1)
    step = -(-max(image.shape) // 6000)
    picture = np.dstack([(image[::step, ::step] * (255 / image.max())).astype(np.uint8)] * 3)
    picture[segmentation.find_boundaries(labels[::step, ::step])] = 0, 255, 0
    Image.fromarray(picture).save(f"{stem}_overlay.png", compress_level=1)


if __name__ == "__main__":
    tables, out = [], Path(sys.argv[2])
    out.mkdir(exist_ok=True)
    for file in sorted(Path(sys.argv[1]).glob("*.tif")):
        labels = nuclei(image := tifffile.imread(file), int(sys.argv[3]))
        write(image, labels, out / file.stem)
        tables.append(
            pd.DataFrame(measure.regionprops_table(labels, image, PROPERTIES)).assign(sample=file.name)
        )
    pd.concat(tables).to_csv(out / "objects.csv")
