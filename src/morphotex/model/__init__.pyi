from .classification import ClassifierHead as ClassifierHead
from .detection import DetectorHead as DetectorHead
from .front import Front as Front
from .imaging import PinnedModel as PinnedModel
from .model import Model as Model
from .novelty import Novelty as Novelty
from .prediction import Prediction as Prediction
from .segmentation import SegmenterHead as SegmenterHead
