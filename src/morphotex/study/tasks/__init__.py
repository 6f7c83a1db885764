"""The kinds of job. Each says how to fit, what a sample's outcome is, and how outcomes become a score."""
