"""Volumes and their masks, each with its place in the patient."""
