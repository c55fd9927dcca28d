"""The responses about a run's pending deployments and their reviews."""

from bot.github.decoding import Payload
from bot.github.payloads import Account
from bot.model.approvals import PendingDeployment, Review


class _Environment(Payload, frozen=True):
    name: str = ""


class _UserOrTeam(Payload, frozen=True):
    login: str = ""
    slug: str = ""


class _Reviewer(Payload, frozen=True):
    reviewer: _UserOrTeam | None = None


class Pending(Payload, frozen=True):
    environment: _Environment
    reviewers: list[_Reviewer] | None = None

    def to_deployment(self) -> PendingDeployment:
        accounts = (entry.reviewer or _UserOrTeam() for entry in self.reviewers or ())
        names = (account.login or account.slug or "a hidden reviewer" for account in accounts)
        return PendingDeployment(self.environment.name, tuple(names))


class PastReview(Payload, frozen=True):
    state: str
    environments: list[_Environment]
    user: Account | None = None

    def to_reviews(self) -> list[Review]:
        if self.state not in ("approved", "rejected"):
            return []
        login = self.user.login if self.user else ""
        return [
            Review(environment.name, self.state == "approved", login)
            for environment in self.environments
        ]
