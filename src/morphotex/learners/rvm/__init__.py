"""The relevance vector machine."""

from morphotex.learners.rvm.classifier import RVMClassifier

__all__ = ["RVMClassifier"]
