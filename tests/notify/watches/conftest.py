import asyncio
import time

import pytest

from bot.notify.watches.checks import check_repo, due_repos


@pytest.fixture
def look():
    """Poll, check and deliver, as if an interval had passed."""

    async def check_all(app, now):
        await asyncio.gather(*(check_repo(app, each) for each in await due_repos(app, now)))

    def once(laptime, later=0):
        laptime.poll()
        laptime.sql("UPDATE checks SET due_at = 0")
        laptime.call(check_all(laptime.app, int(time.time()) + later))
        laptime.deliver(hurry=True)

    return once


@pytest.fixture
def heard(look):
    """Look, and list what a chat's bot has posted since the last time, less greetings."""
    read = {}

    def since_last_time(laptime, chat, later=0):
        look(laptime, later)
        fresh, read[chat] = chat.posts[read.get(chat, 0) :], len(chat.posts)
        return [post for post in fresh if "👀" not in post.text]

    return since_last_time
