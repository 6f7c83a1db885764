"""The default descriptor."""

from morphotex.descriptors.standard.descriptor import Standard

__all__ = ["Standard"]
