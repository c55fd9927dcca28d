"""A fake Slack: the Web API, Socket Mode and response URLs."""

import asyncio
import hmac
import itertools
import json
import math
import time
from collections import Counter
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web

from tests.fakes import slack_blocks
from tests.fakes.loopback import Server, eventually
from tests.fakes.rates import Rate

BOT_TOKEN, APP_TOKEN = "xoxb-fake-bot-token", "xapp-fake-app-token"
_NEEDS = {
    "chat.postMessage": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.update": "chat:write",
    "chat.unfurl": "links:write",
    "conversations.replies": "channels:history",
    "conversations.info": "channels:read",
    "conversations.members": "channels:read",
    "conversations.history": "channels:history",
    "conversations.open": "im:write",
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
    "files.info": "files:read",
    "users.info": "users:read",
}
_DURING_MIGRATION = (
    "chat.postMessage",
    "chat.update",
    "conversations.info",
    "conversations.members",
    "conversations.open",
)
TEMPORARY_ERRORS = {
    "update_failed": ("chat.update",),
    "external_channel_migrating": ("chat.update",),
    "fetch_members_failed": ("conversations.members",),
    "team_added_to_org": _DURING_MIGRATION,
    "org_login_required": _DURING_MIGRATION,
}
"""Each temporary error, and the methods that Slack documents it for."""
_UNSHARED = {"is_ext_shared": False, "is_pending_ext_shared": False, "is_org_shared": False}


class _Interaction(NamedTuple):
    channel: str
    user: str
    on_private: bool


def refusal(code, status=200, **headers):
    return web.json_response({"ok": False, "error": code}, status=status, headers=headers)


class FakeSlack(Server):
    platform, channel, other_channel, user = "slack", "C1", "C2", "U1"
    direct_channel, bot_mention, everyone = "D1", "<@UBOT>", "<!channel>"

    def __init__(self, scopes):
        super().__init__()
        self.api = f"{self.url}/api/"
        self.scopes = set(scopes)
        self.channels = {name: {"is_member": True} for name in ("C1", "C2", "C3", "D1")}
        self.posts, self.shared_files, self.calls = [], [], Counter()
        self.unfurls = []
        """Each call's arguments, with `seen` for what it shows of each link."""
        self._asked, self._written = {}, {}
        self.replies, self.sent_at, self.acked_at = {}, {}, {}
        self.rejects_rich = self.limits_rates = False
        self.slowed = 0
        """How many calls were answered with 429, once `limits_rates` is set."""
        self.outsiders, self.closed_dms = set(), set()
        """Pairs of a channel and someone who is not in it, and channels such as `D1`."""
        self._people = {f"U{n}" for n in range(1, 10)}
        self._posting, self._editing = Rate(10, 10), Rate(50, 60)
        self.interfere = lambda method, arguments: None
        self.after_post = lambda: None
        """Called after a post is stored. A response that it returns replaces the success."""
        self.temporary_error = None
        """A key of `TEMPORARY_ERRORS`, which its methods answer with until this is cleared."""
        self.latency = 0
        self._files, self._ready, self._uses = {}, {}, Counter()
        self._ids = itertools.count(1)

    def command(self, text, **who):
        return self.reply_to(self.send_command(text, **who))

    def send_command(self, text, **who):
        return self._send("slash_commands", self._command(text, **who))

    def click(self, message, label, *, user="U1"):
        payload = {
            "type": "block_actions",
            "team": {"id": "T1"},
            "user": {"id": user, "username": "asker"},
            "channel": {"id": message.channel},
            "container": {"type": "message", "is_ephemeral": message.private},
            "actions": [message.buttons[label]],
        }
        return self.reply_to(self._send("interactive", payload))

    def explain(self, text, channel="C1", user="U1", **parts):
        """Use the shortcut on a message."""
        payload = {
            "type": "message_action",
            "callback_id": "explain_run",
            "team": {"id": "T1"},
            "user": {"id": user, "name": "asker"},
            "channel": {"id": channel},
            "message": {"type": "message", "ts": "1.0", "text": text, **parts},
        }
        return self.reply_to(self._send("interactive", payload))

    def paste(self, *urls, channel="C1", draft=False):
        """Send a `link_shared` event for links in a message or in a draft."""
        event = {
            "type": "link_shared",
            "user": "U1",
            "channel": "COMPOSER" if draft and channel == "C1" else channel,
            "message_ts": "1.0",
            "links": [{"domain": "github.com", "url": url} for url in urls],
            **({"unfurl_id": "u-1", "source": "composer"} if draft else {}),
        }
        self._send_event(event)

    def mention(self, text, **where):
        return self.answer_to(self.write(f"{self.bot_mention} {text}", **where))

    def write(self, text, channel="C1", user="U1", under=None, bot=False, ts=None):
        """Write a message, or edit the one with `ts`. Send the event that the scopes allow."""
        event = {"user": user, "channel": channel, "text": text, "ts": ts or f"{next(self._ids)}.0"}
        event |= {"thread_ts": under.parent or under.id} if under else {}
        event |= {"bot_id": "B2"} if bot else {}
        event |= {"edited": {"user": user, "ts": f"{next(self._ids)}.0"}} if ts else {}
        self._written[event["ts"]] = channel, len(self.posts)
        if channel.startswith("D"):
            changed = {"subtype": "message_changed", "channel": channel, "message": event}
            direct = {"type": "message", "channel_type": "im", **(changed if ts else event)}
            if "im:history" in self.scopes:
                self._send_event(direct)
        elif self.bot_mention in text and "app_mentions:read" in self.scopes:
            self._send_event({"type": "app_mention", **event})
        return event["ts"]

    def answer_to(self, ts):
        channel, earlier = self._written[ts]
        return eventually(lambda: [p for p in self.posts[earlier:] if p.channel == channel])[0]

    def _send_event(self, event):
        payload = {"type": "event_callback", "team_id": "T1", "event": event}
        number = self._send("events_api", payload | {"event_id": f"Ev{next(self._ids)}"})
        eventually(lambda: number in self.acked_at)

    def over_http(self, text, secret, age=0):
        """Return the id, body and headers of a command for the HTTP mode."""
        number, stamp = str(next(self._ids)), str(int(time.time()) - age)
        body = urlencode(self._command(text) | {"response_url": f"{self.url}/respond/{number}/C1"})
        signature = hmac.new(secret.encode(), f"v0:{stamp}:{body}".encode(), "sha256").hexdigest()
        return (
            number,
            body,
            {
                "Content-Type": "application/x-www-form-urlencoded",
                "X-Slack-Request-Timestamp": stamp,
                "X-Slack-Signature": f"v0={signature}",
            },
        )

    def reply_to(self, number):
        reply = eventually(lambda: self.replies.get(number))
        eventually(lambda: number in self.acked_at or number not in self.sent_at)
        return reply

    def _command(self, text, channel="C1", user="U1"):
        self._people.add(user)
        who = {"team_id": "T1", "channel_id": channel, "user_id": user, "user_name": "asker"}
        return {"command": "/ci", "text": text, **who}

    def _send(self, kind, payload):
        number, socket = str(next(self._ids)), eventually(lambda: self.sockets)[-1]
        if kind != "events_api":
            channel = payload.get("channel_id") or payload["channel"]["id"]
            payload["response_url"] = f"{self.url}/respond/{number}/{channel}"
            user = payload.get("user_id") or payload["user"]["id"]
            on_private = payload.get("container", {}).get("is_ephemeral")
            self._asked[number] = _Interaction(channel, user, on_private)
        self.sent_at[number] = time.monotonic()
        self.call(socket.send_json({"envelope_id": number, "type": kind, "payload": payload}))
        return number

    async def handle(self, request):
        kind, *rest = request.path.strip("/").split("/")
        if kind == "socket":
            return await self._socket(request)
        if kind == "upload":
            self._files[rest[0]] = await request.read()
            return web.Response(text="OK")
        is_json = request.content_type == "application/json" and request.can_read_body
        arguments = {**request.query, **(await request.json() if is_json else await request.post())}
        if kind == "respond":
            instead = self.interfere("respond", arguments)
            return self._respond(*rest, arguments, instead)
        self.calls[rest[0]] += 1
        await asyncio.sleep(self.latency)
        answer = self.interfere(rest[0], arguments)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        answer = self._method(rest[0], arguments, token) if answer is None else answer
        if isinstance(answer, web.Response):
            return answer
        return web.json_response(
            {"ok": True, **answer}, headers={"x-oauth-scopes": ",".join(self.scopes)}
        )

    async def _socket(self, request):
        socket = await self.open_socket(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        try:
            async for frame in socket:
                if frame.type is web.WSMsgType.TEXT:
                    self.acked_at[json.loads(frame.data)["envelope_id"]] = time.monotonic()
        finally:
            self.sockets.remove(socket)
        return socket

    def _respond(self, number, channel, message, instead):
        self._uses[number] += 1
        assert self._uses[number] <= 5, "A response URL works five times"
        if instead is not None:
            return instead
        # Slack documents neither an uploaded picture here, nor going public from a private message.
        has_picture = any("slack_file" in block for block in message.get("blocks", []))
        if has_picture or not (seen := self._read(message, channel)):
            return web.Response(status=400, text="invalid_blocks")
        asked = self._asked.pop(number, None)
        seen.private = message.get("response_type") != "in_channel" or bool(
            asked and asked.on_private
        )
        seen.replaced = bool(message.get("replace_original"))
        self.replies[number] = seen
        return web.Response(text="ok")

    def _read(self, message, channel):
        if self.rejects_rich and message.get("blocks"):
            return None
        seen = slack_blocks.read(message, channel, self._ready)
        seen.at = time.monotonic()
        return seen

    def _method(self, method, arguments, token):
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            return refusal("invalid_auth")
        if method in _NEEDS and _NEEDS[method] not in self.scopes:
            return refusal("missing_scope")
        if method in TEMPORARY_ERRORS.get(self.temporary_error, ()):
            return refusal(self.temporary_error)
        if "channel" in arguments and arguments["channel"] not in self.channels:
            return refusal("channel_not_found")
        if method.startswith("files."):
            return self._file_method(method, arguments)
        if method == "chat.unfurl":
            return self._unfurl(arguments)
        if method.startswith("chat."):
            return self._rate_limited(method, arguments)
        return self._query(method, arguments)

    def _query(self, method, arguments):
        if method == "conversations.info" and arguments["channel"].startswith("D"):
            return refusal("missing_scope")
        if method == "conversations.info":
            channel = _UNSHARED | self.channels[arguments["channel"]]
            is_shared = channel["is_ext_shared"] or channel["is_org_shared"]
            return {"channel": channel | {"is_shared": is_shared}}
        if method == "conversations.members":
            return self._members(arguments)
        if method == "conversations.open":
            direct = f"D{arguments['users'].removeprefix('U')}"
            self.channels.setdefault(direct, {"is_member": True})
            return {"channel": {"id": direct}}
        own = [
            post.raw | {"ts": post.id}
            for post in self.posts
            if (post.channel, post.parent) == (arguments.get("channel"), arguments.get("ts"))
            and not post.deleted
        ]
        return {
            "auth.test": {"team": "Acme", "team_id": "T1", "user_id": "UBOT", "bot_id": "B1"},
            "apps.connections.open": {"url": f"ws://{self.host}/socket"},
            "conversations.history": {"messages": own[::-1][: int(arguments.get("limit", 100))]},
            "conversations.replies": {"messages": own},
            "users.info": {"user": {"tz": "Asia/Tokyo"}},
        }[method]

    def _members(self, arguments):
        """Return five members per page, since Slack may return fewer than the limit."""
        inside = sorted(u for u in self._people if (arguments["channel"], u) not in self.outsiders)
        first = int(arguments.get("cursor") or 0)
        cursor = str(first + 5) if inside[first + 5 :] else ""
        return {"members": inside[first : first + 5], "response_metadata": {"next_cursor": cursor}}

    def _rate_limited(self, method, message):
        """Posts are limited in each channel, and edits in the whole workspace."""
        is_edit = method == "chat.update"
        rate, key = (self._editing, "") if is_edit else (self._posting, message["channel"])
        if self.limits_rates and (wait := rate.spend(key)):
            self.slowed += 1
            return refusal("ratelimited", 429, **{"Retry-After": str(math.ceil(wait))})
        return self._update(message) if is_edit else self._post(message)

    def _post(self, message):
        if message["channel"] in self.closed_dms:
            return refusal("messages_tab_disabled")
        channel = self.channels[message["channel"]]
        if channel.get("is_archived") or not channel["is_member"]:
            return refusal("is_archived" if channel.get("is_archived") else "not_in_channel")
        if not (seen := self._read(message, message["channel"])):
            return refusal("invalid_blocks")
        seen.id, seen.parent = f"{next(self._ids)}.0", message.get("thread_ts")
        if "metadata" not in message:
            return self._answer(seen, message.get("user"))
        roots = (post.id for post in self.posts if not post.parent)
        assert seen.parent in (None, *roots, *self._written)
        self.posts.append(seen)
        lost = self.after_post()
        return {"channel": message["channel"], "ts": seen.id} if lost is None else lost

    def _answer(self, seen, only_for):
        """Treat a message with no delivery key as the reply to the channel's oldest command."""
        number = next(
            number
            for number, asked in self._asked.items()
            if asked.channel == seen.channel and only_for in (None, asked.user)
        )
        del self._asked[number]
        seen.private, self.replies[number] = bool(only_for), seen
        return {"channel": seen.channel, "ts": seen.id}

    def _unfurl(self, arguments):
        assert {"channel", "ts"} <= arguments.keys() or {"unfurl_id", "source"} <= arguments.keys()
        unfurls = arguments["unfurls"]
        unfurls = json.loads(unfurls) if isinstance(unfurls, str) else unfurls
        if any(map(slack_blocks.has_rich_text, unfurls.values())):
            return refusal("cannot_parse_attachment")
        seen = {
            url: self._read(unfurl, arguments.get("channel")) for url, unfurl in unfurls.items()
        }
        self.unfurls.append(arguments | {"seen": seen})
        return {}

    def _update(self, message):
        place = message["channel"], message["ts"]
        post = next((p for p in self.posts if (p.channel, p.id) == place and not p.deleted), None)
        if post is None:
            return refusal("message_not_found")
        assert message.get("parse") == "none", "An edit forgets `parse`"
        if slack_blocks.has_rich_text(post.now.raw) and not slack_blocks.has_rich_text(message):
            return refusal("block_mismatch")
        if not (seen := self._read(message, post.channel)):
            return refusal("invalid_blocks")
        seen.pings = []
        post.edits.append(seen)
        return {"channel": post.channel, "ts": post.id}

    def _file_method(self, method, arguments):
        if method == "files.getUploadURLExternal":
            file_id = f"F{next(self._ids):09}"
            return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}
        if method == "files.completeUploadExternal":
            (file,) = json.loads(arguments["files"])
            if "channel_id" in arguments:
                self.shared_files.append((arguments["channel_id"], self._files.pop(file["id"])))
            return {"files": [file]}
        # Slack can show a file only shortly after upload. Here that is after `files.info`.
        self._ready[arguments["file"]] = self._files.pop(arguments["file"])
        return {"file": {"mimetype": "image/png"}}
