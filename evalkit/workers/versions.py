"""Compare the versions on a cluster's machines with those on this one."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from evalkit.workers.engine import ClusterError

# Another evalkit's totals may mean something else, and Dask's messages change with its releases.
_DASK = ("dask", "distributed")
_MUST_MATCH = ("evalkit", *_DASK)
# Other versions of these often work, so they are blamed only once something has failed.
_UNPICKLING = (*_MUST_MATCH, "python", "cloudpickle")
_COMPUTING = (*_UNPICKLING, "numpy", "pandas", "pyarrow", "scipy", "scikit-learn")


def refuse_other_versions(client: Any) -> None:
    if found := _mismatch(client, _MUST_MATCH, _DASK):
        raise ClusterError(found)


def likely_mismatch(client: Any) -> str | None:
    """A difference that could explain a failure, if the cluster can still be asked."""
    with suppress(Exception):  # The failure itself is the one to report.
        return _mismatch(client, _COMPUTING, _UNPICKLING)
    return None


def _mismatch(
    client: Any, on_workers: Collection[str], on_scheduler: Collection[str]
) -> str | None:
    found = client.get_versions(packages=[name for name in on_workers if name != "python"])
    machines = [(f"worker at {at}", each, on_workers) for at, each in found["workers"].items()]
    for machine, report, names in [*machines, ("scheduler", found["scheduler"], on_scheduler)]:
        ours, theirs = _versions(found["client"]), _versions(report)
        if differing := [name for name in names if ours.get(name) != theirs.get(name)]:
            return (
                f"Mismatched versions: the {machine} has {_spelt(differing, theirs)}, and this "
                f"machine has {_spelt(differing, ours)}. Install the same on both, and restart it."
            )
    return None


def _versions(report: dict[str, Any]) -> dict[str, str | None]:
    """Python's patch releases are all alike to a pickle."""
    packages = report["packages"]
    return packages | {"python": ".".join(packages["python"].split(".")[:2])}


def _spelt(names: list[str], versions: dict[str, str | None]) -> str:
    return ", ".join(f"{n} {versions[n]}" if versions.get(n) else f"no {n}" for n in names)
