"""A result as one self-contained HTML file, and its plots."""
