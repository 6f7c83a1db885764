# A Dask cluster: the scheduler at compute.address, or else worker processes on this machine.
_target_: morphotex.executors.cluster.DaskCluster
address: null
workers: null
wait: 600
