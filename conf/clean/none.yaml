# Keep every training row.
