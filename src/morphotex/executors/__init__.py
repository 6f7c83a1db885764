"""Where work runs: threads, local processes or a Dask cluster."""
