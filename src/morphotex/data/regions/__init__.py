"""Boxes on images, from Pascal VOC, COCO, YOLO, mini-MIAS, a table or masks."""

from morphotex.data.regions.attach import attach_regions
from morphotex.data.regions.samples import as_detection_samples, as_region_samples, regions_of

__all__ = ["as_detection_samples", "as_region_samples", "attach_regions", "regions_of"]
