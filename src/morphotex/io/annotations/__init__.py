"""Boxes and outlines as annotation tools save them: Pascal VOC, COCO, YOLO, LabelMe and mini-MIAS."""
