"""`serve` under a large organisation's load."""

import asyncio
import itertools
import statistics
import time

import aiohttp

from benchmarks.testbed import Row, matrix_jobs, megabytes
from tests.fakes.loopback import eventually
from tests.server.tally import tally

SECRET = "a secret for the hook"


def _send_concurrently(testbed, texts):
    """Send commands to both chats in turn, and time each one's acknowledgement and answer."""
    chats = itertools.cycle([testbed.slack, testbed.discord])
    sent = [
        (chat, chat.send_command(text, user=str(n + 1)))
        for n, (chat, text) in enumerate(zip(chats, texts, strict=False))
    ]
    eventually(lambda: all(n in chat.replies for chat, n in sent) or time.sleep(0.05), 180)
    times = []
    for chat, number in sent:
        reply, began = chat.replies.pop(number), chat.sent_at[number]
        assert "⚠️" not in reply.text, reply.text
        times.append((chat.acked_at[number] - began, reply.at - began))
    return times


def burst(testbed):
    runs = testbed.github.repo().series(matrix_jobs(seed=n) for n in range(200))
    verbs = itertools.cycle([*["run"] * 5, "jobs", "slowest", "matrix", "cost", "timeline", "run"])
    texts = [f"{next(verbs)} {run.link}" for run in runs]
    serve = testbed.serve()

    acks, replies = zip(*_send_concurrently(testbed, texts), strict=True)

    charts = sum(text.startswith("timeline") for text in texts)
    yield Row(
        f"200 commands at once on 200 cold runs, {charts} of them charts",
        f"last acknowledged in {max(acks) * 1000:,.0f} ms; all answered in {max(replies):.1f} s; "
        f"peak {megabytes(serve, 'VmHWM'):.0f} MB",
        "1 s, 12 s, 400 MB",
        max(acks) < 1 and max(replies) <= 12 and megabytes(serve, "VmHWM") < 400,
    )


def memory(testbed):
    runs = testbed.github.repo().series(matrix_jobs(seed=n) for n in range(50))
    serve = testbed.serve(LAPTIME_COMMANDS_PER_MINUTE="100000")
    verbs = itertools.cycle(["run", "jobs", "compare", "slowest", "matrix", "cost", "run"])

    def hundred(charts):
        texts = [f"{next(verbs)} {run.link}" for run in runs * 2]
        _send_concurrently(testbed, [*texts[charts:], *[f"timeline {runs[0].link}"] * charts])
        return megabytes(serve)

    before = hundred(charts=0)
    yield Row("`serve` after 100 commands, no chart", f"{before:.0f} MB", "200 MB", before < 200)
    sizes = [hundred(charts=1) for _ in range(100)]
    early, late = statistics.median(sizes[10:30]), statistics.median(sizes[-20:])
    yield Row(
        "Over 10,000 more, 100 of them charts",
        f"{early:.0f} MB around the 2,000th, {late:.0f} MB around the 9,000th, "
        f"peak {megabytes(serve, 'VmHWM'):.0f} MB",
        "flat within 5%, 400 MB",
        late < early * 1.05 and megabytes(serve, "VmHWM") < 400,
    )


def webhooks(testbed):
    github, slack = testbed.github, testbed.slack
    watched = {f"C{n}": github.repo(f"acme/watched-{n}") for n in range(10)}
    slack.channels |= {channel: {"is_member": True} for channel in watched}
    table = '[[subscription]]\nchannel = "slack:{}"\nrepo = "{}"\non = "all"\n'
    toml = "".join(table.format(channel, repo.name) for channel, repo in watched.items())
    serve = testbed.serve(toml, GITHUB_WEBHOOK_SECRET=SECRET)
    eventually(lambda: sum("/runs?" in asked.path for asked in github.log) >= len(watched))
    time.sleep(1)
    turns, other, events = itertools.cycle(watched.values()), github.repo("acme/other"), []
    for n in range(3000):
        run = other.run() if n % 10 else next(turns).run(*matrix_jobs(seed=n))
        # The API shows it only once its webhook is sent.
        events.append((run.repo.runs.pop(), github.webhook(run, SECRET)))

    answers = asyncio.run(_send(f"{serve.url}/github/webhook", events, per_second=100))
    ended = time.monotonic()

    def notified():
        return sum(tally(slack, channel)["runs"] for channel in watched)

    eventually(lambda: notified() == 300 or time.sleep(0.2), 600)
    p99, lag = statistics.quantiles(answers, n=100)[-1], max(0, slack.posts[-1].at - ended)
    yield Row(
        "100 webhooks a second for 30 s, 300 of them subscribed runs",
        f"p99 {p99 * 1000:.0f} ms; all 300 posted {lag:.1f} s after the last, "
        f"in {len(slack.posts)} messages",
        "250 ms, 2 minutes",
        p99 < 0.25 and lag < 120,
    )


async def _send(url, events, per_second):
    """Send webhooks on schedule, and measure each latency from its scheduled time."""

    async def one(due, run, body, headers):
        await asyncio.sleep(due - time.monotonic())
        run.repo.runs.append(run)
        async with session.post(url, data=body, headers=headers) as response:
            assert response.status == 202
        return time.monotonic() - due

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as session:
        start = time.monotonic() + 0.5
        return await asyncio.gather(
            *(one(start + n / per_second, run, *hook) for n, (run, hook) in enumerate(events))
        )
