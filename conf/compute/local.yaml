# Threads on this machine; by default one a core.
_target_: morphotex.parallel.Threads
workers: null
