"""A period counts the re-runs of older runs, or says when it last checked for them."""

import time

import pytest

from tests.fakes.github_world import job


@pytest.fixture
def make_old_run(repo):
    def make(conclusion):
        old = repo.run(job("test", 100, conclusion), at=int(time.time()) - 72_000)
        repo.series([[job("label", 5)]] * 101, every=400, workflow="Labeller")
        return old

    return make


def rerun_notes(digest):
    return [note for note in digest.notes if "Re-runs" in note]


def test_a_rerun_of_an_older_pass_counts_in_the_next_reply(make_old_run, laptime):
    old = make_old_run("success")
    assert laptime.data("digest acme/widgets")["broken"] == []

    old.rerun(job("test", 100, "failure"))
    laptime.clock.advance(600)

    digest = laptime.ask("digest acme/widgets")
    assert (len(digest.data["broken"]), rerun_notes(digest)) == (1, [])


def test_a_busy_repository_rechecks_failures_and_gives_the_age_of_the_rest(
    make_old_run, laptime, monkeypatch
):
    monkeypatch.setattr("bot.history.lists._MAX_RELISTED_RUNS", 100)
    old = make_old_run("failure")
    digest = laptime.ask("digest acme/widgets")
    assert (len(digest.data["broken"]), rerun_notes(digest)) == (1, [])

    old.rerun(job("test", 100))
    laptime.clock.advance(600)

    digest = laptime.ask("digest acme/widgets")
    (note,) = rerun_notes(digest)
    assert digest.data["broken"] == []
    assert "runs of acme/widgets were last checked 10" in note
