"""Fixtures for the notification tests."""

import pytest


@pytest.fixture
def new_titles(slack, laptime):
    """Return a function that polls, delivers and lists the titles of new Slack posts."""
    read = []

    def since_last_time():
        laptime.notify()
        fresh = slack.posts[len(read) :]
        read.extend(fresh)
        return [post.text.partition("\n")[0] for post in fresh]

    return since_last_time
