"""Count the runs reported to a channel, individually or in catch-up messages."""

import re
from collections import Counter

_COUNTS = {
    "runs": r"Catching up: (\d+) runs",
    "broke": r"(\d+) broke a workflow",
    "fixed": r"(\d+) fixed one",
}


def tally(chat, channel):
    """Count the reported runs, breaks and fixes, and the duplicate reports."""
    counts, numbers = Counter(), Counter()
    for post in [post for post in chat.posts if post.channel == channel]:
        title = post.text.partition("\n")[0]
        if "Catching up" in title:
            for key, pattern in _COUNTS.items():
                counts[key] += sum(map(int, re.findall(pattern, post.text)))
        else:
            numbers[re.search(r"#\d+", title)[0]] += 1
            counts.update(key for key in ("broke", "fixed") if f": {key}" in title)
    return counts + Counter(runs=len(numbers), repeats=numbers.total() - len(numbers))
