# Draw a box round each object, learning from --regions or --masks.
_target_: morphotex.study.tasks.detect.Detection
