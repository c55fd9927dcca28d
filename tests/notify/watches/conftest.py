"""Fixtures for the tests of watches and stuck-job alerts."""

import asyncio

import pytest

from bot.notify.watches.checks import check_repo, due_repos


@pytest.fixture
def run_checks():
    """Return a function that polls, checks and delivers as if an interval had passed."""

    async def check_all(app, now):
        await asyncio.gather(*(check_repo(app, repo_id) for repo_id in await due_repos(app, now)))

    def once(laptime, later=0):
        laptime.poll()
        laptime.sql("UPDATE checks SET due_at = 0")
        laptime.call(check_all(laptime.app, int(laptime.clock()) + later))
        laptime.deliver(ignore_delays=True)

    return once


@pytest.fixture
def new_posts(run_checks):
    """Return a function that runs the checks and lists new posts, except watch confirmations."""
    read = {}

    def since_last_time(laptime, chat, later=0):
        run_checks(laptime, later)
        fresh, read[chat] = chat.posts[read.get(chat, 0) :], len(chat.posts)
        return [post for post in fresh if "👀" not in post.text]

    return since_last_time
