"""The run-time estimate that is printed at the start of a long prediction."""

_MIN_NOTICE_SECONDS = 120
_MIN_CLUSTER_HINT_SECONDS = 2 * 3600


def format_runtime_estimate(
    model_name: str, query_count: int, seconds: float, shard_count: int, has_beam_search: bool
) -> str:
    """Return the run-time notice, or an empty string if the run is short.

    Args:
        model_name: The name of the model.
        query_count: The number of queries to compute in this shard.
        seconds: The estimated time for one shard, including any beam search.
        shard_count: The total number of shards.
        has_beam_search: Whether a beam search for whole words follows.
    """
    if seconds * shard_count < _MIN_NOTICE_SECONDS:
        return ""
    workload = f"{query_count:,} queries"
    if has_beam_search:
        workload += ", and more to search for whole words"
    message = (
        f"{model_name} needs {workload}. That will take about {_format_duration(seconds)} on this computer."
    )
    if shard_count > 1:
        message += (
            f" This is one of {shard_count:,} shards. One after another, and with nothing predicted "
            f"before, they take about {_format_duration(seconds * shard_count)}."
        )
    if seconds * shard_count >= _MIN_CLUSTER_HINT_SECONDS:
        subject = "the shards" if shard_count > 1 else "shards (`shards` in config.yaml)"
        message += (
            f" A cluster can run {subject} side by side: see docs/cluster.md. If you stop the run, the "
            "next one goes on from where it was."
        )
    return message


def _format_duration(seconds: float) -> str:
    for unit, unit_seconds in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:,.0f} {unit}"
    return "a minute" if seconds >= 45 else f"{max(2, seconds):.0f} seconds"
