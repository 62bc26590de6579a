"""The cores and the memory that this process may use, given the limits of its container or cluster job."""

from pathlib import Path

import psutil

_CGROUP_ROOT, _PROCESS_CGROUPS_PATH = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def count_available_cores() -> int:
    """Return the physical core count, or the CPU affinity or container quota if one is set."""
    import joblib

    return joblib.cpu_count(only_physical_cores=True)


def get_memory_limit_bytes() -> int:
    """Return the physical memory in bytes, or the lowest cgroup limit if that is less."""
    limits = [psutil.virtual_memory().total]
    for group in _list_cgroups():
        for path in (
            _CGROUP_ROOT / group / "memory.max",
            _CGROUP_ROOT / "memory" / group / "memory.limit_in_bytes",
        ):
            limits += [int(number) for number in _read_text_or_empty(path).split() if number.isdigit()]
    return min(limits)


def _list_cgroups() -> set[Path]:
    """Return the cgroups of this process and their ancestors."""
    groups = {Path()}
    for line in _read_text_or_empty(_PROCESS_CGROUPS_PATH).splitlines():
        group = Path(line.split(":", 2)[-1].lstrip("/"))
        groups.update([group, *group.parents])
    return groups


def _read_text_or_empty(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
