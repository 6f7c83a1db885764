"""The features of the Image Biomarker Standardisation Initiative (IBSI; Zwanenburg et al., 2020).

`resampling` and `roi` bring a region onto a grid, and `discretisation` gives its grey levels. Each family of
features has a module, with IBSI's ``TAGS`` and ``features`` in their order. A 2-D image is a volume of one
slice.
"""

from morphotex.descriptors.radiomics.descriptor import Radiomics

__all__ = ["Radiomics"]
