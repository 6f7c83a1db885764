# Threads on this machine; by default one per core.
_target_: morphotex.executors.local.Threads
workers: null
