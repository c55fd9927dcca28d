"""The fake Discord's one server: its channels, roles and members."""

ID, BOT_ID, BOT_ROLE = "900", "4242", "4243"
VIEW, READ_HISTORY, MENTION_EVERYONE, CAN_POST = 1 << 10, 1 << 16, 1 << 17, 52224
TEXT, DIRECT, THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15


class FakeGuild:
    def __init__(self, outsiders):
        self.outsiders = outsiders
        self.kinds = {}
        """The type of each channel that is not a text channel. A thread is in channel 101."""
        self.roles = {}
        """Whether each role may be mentioned by anyone, by its id."""
        self.granted = CAN_POST | READ_HISTORY
        """What every member may do, the bot too."""
        self.left = set()

    def channel(self, number):
        if number.startswith("99"):
            return {"id": number, "type": DIRECT, "recipients": [_person(number[2:])]}
        kind = self.kinds.get(number, TEXT)
        denied = [
            {"id": user, "type": 1, "allow": "0", "deny": str(VIEW)}
            for channel, user in self.outsiders
            if channel == number
        ]
        return {
            "id": number,
            "type": kind,
            "guild_id": ID,
            "name": "ci",
            "position": 0,
            "permission_overwrites": denied,
            "parent_id": "101" if kind in (THREAD, PRIVATE_THREAD) else None,
        }

    def described(self):
        roles = [{"id": ID, "name": "@everyone", "permissions": str(self.granted)}]
        roles += ({"id": n, "name": f"role {n}", "mentionable": m} for n, m in self.roles.items())
        roles.append({"id": BOT_ROLE, "name": "Laptime", "tags": {"bot_id": BOT_ID}})
        return {"id": ID, "name": "Acme", "owner_id": "1", "roles": roles}

    def thread(self, number):
        """Describe a thread as the gateway does."""
        metadata = {"archived": False, "auto_archive_duration": 60}
        metadata |= {"archive_timestamp": "2026-01-01T00:00:00+00:00"}
        counts = {"owner_id": "7", "message_count": 0, "member_count": 1}
        return self.channel(number) | counts | {"thread_metadata": metadata}

    def member(self, user):
        return None if user in self.left else {"user": _person(user), "roles": [], "flags": 0}


def _person(user):
    return {"id": user, "username": "asker", "discriminator": "0", "avatar": None}
