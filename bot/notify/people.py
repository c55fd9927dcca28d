"""Loads the chat accounts of GitHub users and teams."""

from bot.app import App
from bot.notify.mentions import People


async def load_people(app: App) -> People:
    """Map GitHub logins and teams to chat accounts, from `[people]` and from `me`."""
    people = {login: list(accounts) for login, accounts in app.settings.people.items()}
    for account, login in (await app.state.people.logins()).items():
        people.setdefault(login, []).append(account)
    return people
