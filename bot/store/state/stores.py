"""Groups all state stores, which share one database."""

from pathlib import Path

from bot.model.clock import Clock
from bot.model.durations import DAY
from bot.store.state import FILE
from bot.store.state.alerts import AlertStore
from bot.store.state.channels import ChannelStore
from bot.store.state.commits import CommitStore
from bot.store.state.conversations import ConversationStore
from bot.store.state.database import Database
from bot.store.state.diagnoses import DiagnosisStore
from bot.store.state.excerpts import ExcerptStore
from bot.store.state.incidents import IncidentStore
from bot.store.state.messages import MessageStore
from bot.store.state.mutes import MuteStore
from bot.store.state.people import PeopleStore
from bot.store.state.polls import PollStore
from bot.store.state.reruns import RerunStore
from bot.store.state.results import ResultStore
from bot.store.state.subscriptions import SubscriptionStore
from bot.store.state.watches import WatchStore

_RETENTION_SECONDS = 45 * DAY
"""Results and messages are kept for longer than GitHub allows a re-run."""


class State:
    def __init__(self, directory: Path, url: str | None, clock: Clock) -> None:
        self.database = Database(directory / FILE, url)
        self.channels = ChannelStore(self.database, clock)
        self.subscriptions = SubscriptionStore(self.database, clock)
        self.watches = WatchStore(self.database, clock)
        self.alerts = AlertStore(self.database, clock)
        self.excerpts = ExcerptStore(self.database, clock)
        self.polls = PollStore(self.database, clock)
        self.results = ResultStore(self.database, clock)
        self.diagnoses = DiagnosisStore(self.database, clock)
        self.reruns = RerunStore(self.database, clock)
        self.messages = MessageStore(self.database, clock)
        self.commits = CommitStore(self.database, clock)
        self.incidents = IncidentStore(self.database, clock)
        self.people = PeopleStore(self.database, clock)
        self.conversations = ConversationStore(self.database, clock)
        self.mutes = MuteStore(self.database, clock)

    async def prune(self, now: int, retention_days: int) -> None:
        await self.channels.prune(now - retention_days * DAY)
        await self.results.prune(now - _RETENTION_SECONDS)
        await self.excerpts.prune(now - _RETENTION_SECONDS)
        await self.diagnoses.prune(now - _RETENTION_SECONDS)
        # Digests count re-runs, so they are kept for as long as the runs are.
        await self.reruns.prune(now - max(retention_days * DAY, _RETENTION_SECONDS))
        await self.conversations.prune(now - _RETENTION_SECONDS)
        await self.commits.prune(now - 2 * DAY)
        await self.messages.prune(now - _RETENTION_SECONDS)
