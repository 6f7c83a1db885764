"""A package for each kind of job: its outcomes, its metrics, and how a report shows them."""
