"""The fake GitHub's deployments that wait on an environment's protection rules."""

from tests.fakes import github_shapes as shapes
from tests.fakes.github_world import job


def waiting(repo, environment="production", users=("maya",), teams=(), timer=0, **more):
    """Start a run whose only job waits for reviewers, for a timer in minutes, or for both."""
    more = {"workflow": "Deploy", "status": "waiting"} | more
    run = repo.run(job("deploy", 0, status="waiting"), **more)
    reviewers = [
        *({"type": "User", "reviewer": shapes.user(repo.api, login)} for login in users),
        *({"type": "Team", "reviewer": {"id": 2, "name": slug, "slug": slug}} for slug in teams),
    ]
    run.pending_deployments.append(
        {
            "environment": {"id": next(repo.ids), "name": environment, "html_url": run.link},
            "wait_timer": timer,
            "wait_timer_started_at": run.facts["created_at"] if timer else None,
            "current_user_can_approve": False,
            "reviewers": reviewers,
        }
    )
    return run


def review(run, state, login="maya"):
    """Approve or reject the run's pending deployments. A rejection fails the run."""
    environments = [pending["environment"] for pending in run.pending_deployments]
    user = shapes.user(run.repo.api, login)
    run.reviews.append({"state": state, "environments": environments, "user": user, "comment": ""})
    run.pending_deployments = []
    if state == "rejected":
        run.finish(job("deploy", 0, "failure"))
    else:
        run.jobs[-1]["status"], run.attempts[-1]["status"] = "queued", "in_progress"
