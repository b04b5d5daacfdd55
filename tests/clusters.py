"""A real Dask cluster, on this machine's loopback."""

from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster


@contextmanager
def local_cluster(directory, workers):
    """Gives a client. A task whose worker dies is not tried again."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": directory}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        yield client
