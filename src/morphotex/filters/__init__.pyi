from .base import Filter as Filter
