from bot.model.backoff import backoff


def test_the_wait_doubles_up_to_its_limit_however_long_the_failures_last():
    assert [backoff(doublings, 5) for doublings in (0, 1, 2, 3, 10**6)] == [1, 2, 4, 5, 5]
