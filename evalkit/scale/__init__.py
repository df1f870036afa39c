"""Work past one process's memory or time: shards, local workers and Dask."""
