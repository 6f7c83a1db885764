from .base import Detector as Detector
from .drawing import draw_boxes as draw_boxes
from .windows import WindowDetector as WindowDetector
