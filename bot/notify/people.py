"""Loads the chat accounts of GitHub users and teams, and finds the suspects who have none."""

from bot.app import App
from bot.model.diagnoses import StoredDiagnosis
from bot.model.messages import RunNotice
from bot.notify.mentions import People, accounts_on_platform, suspects_to_ping


async def load_people(app: App) -> People:
    """Map GitHub logins and teams to chat accounts, from `[people]` and from `me`."""
    people = {login: list(accounts) for login, accounts in app.settings.people.items()}
    for account, login in (await app.state.people.logins()).items():
        people.setdefault(login, []).append(account)
    return people


def unknown_suspects(
    notice: RunNotice, diagnosis: StoredDiagnosis, channel: str, people: People
) -> list[str]:
    """List the suspects whom `mention:actor` cannot ping, because no chat account is known."""
    if not (notice.wants_suspects or any(route.mentions_suspects for route in notice.routes)):
        return []
    known = {login for login, _ in accounts_on_platform(people, channel)}
    unknown = suspects_to_ping(diagnosis) - known
    return sorted(login for login in unknown if login and not login.endswith("[bot]"))
