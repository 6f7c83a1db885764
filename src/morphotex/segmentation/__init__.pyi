from .base import Segmenter as Segmenter
from .otsu import Otsu as Otsu
