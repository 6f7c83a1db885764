"""From a recipe to a fitted model: its stages, the feature cache and the saved bundle."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
