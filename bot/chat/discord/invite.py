"""The permissions that Laptime needs in Discord, and the link that grants them."""

import base64

_ADMINISTRATOR = 1 << 3
_VIEW = 1 << 10
_SEND = 1 << 11
_EMBED = 1 << 14
_ATTACH = 1 << 15
_READ_HISTORY = 1 << 16
_SEND_IN_THREADS = 1 << 38


def invite_link(application_id: str) -> str:
    permissions = _VIEW | _SEND | _EMBED | _ATTACH | _READ_HISTORY | _SEND_IN_THREADS
    return (
        f"https://discord.com/oauth2/authorize?client_id={application_id}"
        f"&scope=bot%20applications.commands&permissions={permissions}"
    )


def application_id_in(token: str) -> str | None:
    """Return the application id encoded at the start of a bot token. The id is not secret."""
    try:
        digits = base64.urlsafe_b64decode(token.partition(".")[0] + "==")
    except ValueError:
        return None
    return digits.decode() if digits.isdigit() else None


def may_reply(granted: int) -> bool:
    """Return whether the permission bits allow replying to a message."""
    return bool(granted & (_READ_HISTORY | _ADMINISTRATOR))


def missing_permissions(granted: int, *, in_thread: bool) -> str:
    """List the permissions needed for posting that are missing from `granted`.

    A value of 0 means that Discord did not report the permissions, so nothing is listed.
    """
    if not granted or granted & _ADMINISTRATOR:
        return ""
    send = (_SEND_IN_THREADS, "Send Messages in Threads") if in_thread else (_SEND, "Send Messages")
    needs = ((_VIEW, "View Channel"), send, (_EMBED, "Embed Links"))
    return ", ".join(name for bit, name in needs if not granted & bit)
