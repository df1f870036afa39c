"""Past one machine's memory: score a shard at a time, here or on Dask, and spread model fits."""
