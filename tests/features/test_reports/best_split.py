"""An exhaustive search, which shard plans are compared with."""


def has_split_below(times, count, limit):
    """Return whether some split into `count` shards has none that reaches `limit`."""
    times = sorted(filter(None, times), reverse=True)
    if sum(times) / count >= limit:
        return False
    seen = set()

    def place(index, loads):
        if index == len(times):
            return True
        if (index, loads) in seen:
            return False
        seen.add((index, loads))
        return any(
            place(index + 1, tuple(sorted((*loads[:at], load + times[index], *loads[at + 1 :]))))
            for at, load in enumerate(loads)
            if load + times[index] < limit
        )

    return place(0, (0,) * count)
