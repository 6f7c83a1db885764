"""Run the speed benchmarks, all or those named, and rank the gaps: python -m benchmarks [NAME ...]"""

import sys
from importlib import import_module

from benchmarks.timing import print_rows

SPEED = (
    *("patterns", "descriptors", "network", "radiomics", "switching_median", "clustering", "detection"),
    *("fields", "instances", "objects"),
    *("rvm_fit", "kernel_search", "tables", "stages"),
    *("reading", "channels", "series"),
    *("features", "audit_cost", "commands", "whole_job", "serving", "cluster"),
)

measured = []
for name in [name for name in sys.argv[1:] if not name.startswith("-")] or SPEED:
    print(f"\n## {name}\n")
    measured += print_rows(import_module(f"benchmarks.{name}").rows())
print("\n## Furthest from their targets\n")
print_rows(sorted((row for row in measured if row.target), key=lambda row: row.ratio / row.target)[:10])
