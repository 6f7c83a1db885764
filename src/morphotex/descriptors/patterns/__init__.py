"""Local patterns: histograms of codes that compare each pixel with a ring of neighbours."""

from morphotex.descriptors.patterns.binary import LBP, LTP
from morphotex.descriptors.patterns.completed import BRINT, CLBP, DisSM
from morphotex.descriptors.patterns.derivative import LDP, LTrP, MLTrP
from morphotex.descriptors.patterns.resistant import NRLBP

__all__ = ["BRINT", "CLBP", "LBP", "LDP", "LTP", "NRLBP", "DisSM", "LTrP", "MLTrP"]
