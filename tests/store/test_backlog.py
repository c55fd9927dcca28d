"""State grows in proportion to the runs that wait for a closed channel."""

import time

import pytest

from bot.model.messages import Message, RunNotice
from bot.store.state.outbox import enqueue
from tests.harness import IN_SLACK
from tests.outbox import write_outbox

CHANNEL = IN_SLACK.channel


def add_runs(laptime, numbers):
    notices = (RunNotice(1, number, 1, "passed", "CI", number) for number in numbers)
    messages = [Message(notice.key(CHANNEL), CHANNEL, notice) for notice in notices]
    write_outbox(laptime, enqueue, messages)
    return laptime.call(laptime.state.messages.channel_queue(CHANNEL)).unblocked


def stored_bytes(laptime):
    return laptime.sql("SELECT sum(length(key) + length(subject)) FROM messages")[0][0]


@pytest.mark.parametrize("pause_seconds", [-1, 900], ids=["retried each time", "paused"])
def test_a_run_behind_a_backlog_of_400_adds_under_1_kb(laptime, pause_seconds):
    store = laptime.state.messages
    add_runs(laptime, range(400))
    laptime.call(store.pause(CHANNEL, "Archived", time.time() + pause_seconds))
    before = stored_bytes(laptime)

    for number in range(400, 410):
        add_runs(laptime, [number])
    laptime.call(store.resume(CHANNEL))
    (catch_up,) = add_runs(laptime, [])

    assert (stored_bytes(laptime) - before) / 10 < 1000
    assert [notice.number for notice in catch_up.subject.notices] == list(range(410))


def test_the_catch_up_is_not_rewritten_while_its_channel_is_paused(laptime):
    (before,) = add_runs(laptime, range(40))
    laptime.call(laptime.state.messages.pause(CHANNEL, "Archived", time.time() + 900))

    (after,) = add_runs(laptime, [40])

    assert after.subject == before.subject


def test_a_second_message_for_a_run_in_the_catch_up_does_not_lose_the_catch_up(laptime):
    (before,) = add_runs(laptime, range(40))
    repeated = Message("another key", CHANNEL, before.subject.notices[-1])
    write_outbox(laptime, enqueue, [repeated])

    (after,) = add_runs(laptime, [])

    assert after.subject == before.subject
