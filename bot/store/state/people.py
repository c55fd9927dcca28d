"""Stores the GitHub login that each person has given with `me`."""

from sqlalchemy import Connection, select

from bot.store.state.database import Store, reads, writes
from bot.store.state.statements import upsert
from bot.store.state.tables import logins


class PeopleStore(Store):
    @reads
    def logins(self, db: Connection) -> dict[str, str]:
        """Map each chat account to its GitHub login."""
        return {row.account: row.login for row in db.execute(select(logins).order_by("account"))}

    @writes
    def link(self, db: Connection, account: str, login: str) -> None:
        upsert(db, logins, account=account, login=login)

    @writes
    def unlink(self, db: Connection, account: str) -> None:
        db.execute(logins.delete().filter_by(account=account))
