"""A message as a Slack or Discord user sees it."""

from dataclasses import dataclass, field


@dataclass
class ChatMessage:
    channel: str
    text: str
    raw: dict
    private: bool = False
    replaced: bool = False
    buttons: dict = field(default_factory=dict)
    pings: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    at: float = 0
    id: str = ""
    parent: str | None = None
    edits: list = field(default_factory=list)
    """What it has shown since it was posted, in order."""
    deleted: bool = False

    @property
    def now(self):
        return self.edits[-1] if self.edits else self


def units(text):
    """Both platforms count UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


def within(text, minimum, maximum):
    assert minimum <= units(text) <= maximum, (
        f"{units(text)} characters, not {minimum} to {maximum}"
    )
    return text
