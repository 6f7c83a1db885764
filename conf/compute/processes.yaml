# Worker processes on this machine; by default one per core.
_target_: morphotex.executors.local.Processes
workers: null
