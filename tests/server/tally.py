"""Reading what a channel has been told, whether run by run or in catch-ups."""

import re
from collections import Counter

_COUNTS = {
    "runs": r"Catching up: (\d+) runs",
    "broke": r"(\d+) broke a workflow",
    "fixed": r"(\d+) fixed one",
}


def tally(chat, channel):
    """Count the runs, breaks and fixes told, and the runs that were told again."""
    counts, numbers = Counter(), Counter()
    for post in [each for each in chat.posts if each.channel == channel]:
        title = post.text.partition("\n")[0]
        if "Catching up" in title:
            for key, pattern in _COUNTS.items():
                counts[key] += sum(map(int, re.findall(pattern, post.text)))
        else:
            numbers[re.search(r"#\d+", title)[0]] += 1
            counts.update(key for key in ("broke", "fixed") if f": {key}" in title)
    return counts + Counter(runs=len(numbers), repeats=numbers.total() - len(numbers))
