"""A fake Discord: the REST API and the gateway."""

import asyncio
import email
import itertools
import json
import time
from functools import partial

from aiohttp import web

from tests.fakes import discord_messages
from tests.fakes.discord_guild import BOT_ID, BOT_ROLE, CAN_POST, FORUM, THREAD, FakeGuild
from tests.fakes.loopback import Server, eventually
from tests.fakes.rates import Rate

TOKEN = "NDI0Mg.fake.discord-token"
MANAGE_CHANNELS = 16
_GUILD_MESSAGES, _DIRECT_MESSAGES = 1 << 9, 1 << 12
_PRIVILEGED_INTENTS = 1 << 1 | 1 << 8 | 1 << 15
_BOT = {"id": BOT_ID, "username": "Laptime", "discriminator": "0", "avatar": None, "bot": True}


def answer(body, status=200, **headers):
    # discord.py takes a charset after this type to mean that it is not JSON.
    headers |= {"Content-Type": "application/json"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def refusal(status, code):
    return answer({"code": code, "message": "Refused"}, status)


class FakeDiscord(Server):
    platform, channel, other_channel, user = "discord", "101", "102", "7"
    direct_channel, bot_mention, everyone = "997", f"<@{BOT_ID}>", "@everyone"
    role_mention = f"<@&{BOT_ROLE}>"

    def __init__(self):
        super().__init__()
        self.api, self.gateway = f"{self.url}/api/v10", f"ws://{self.host}/gateway"
        self.channels = {"101", "102", "103"}
        self.tree, self.posts, self.deleted = [], [], []
        self.replies, self.sent_at, self.acked_at, self._asked = {}, {}, {}, {}
        self.rejects_rich = self.shows_history = self.limits_rates = False
        self.slowed = 0
        """How many calls were answered with 429, once `limits_rates` is set."""
        self.outsiders = set()
        """Pairs of a channel and someone who cannot see it."""
        self.guild, self._rate = FakeGuild(self.outsiders), Rate(5, 5)
        self.remembers_nonces, self.is_public = True, False
        self.granted = CAN_POST
        self.closed_dms, self.hanging, self.logins = set(), set(), 0
        self.interfere = lambda method, arguments: None
        self.after_post = lambda: None
        self.latency = self._intents = 0
        self._written = {}
        self._ids, self._sequence = itertools.count(10**17), itertools.count(1)

    def command(self, text, **who):
        """Take `name VALUE key:value …`, and send it as typed options."""
        return self.reply_to(self.send_command(text, **who))

    def send_command(self, text, **who):
        name, *words = text.split()
        known = self._options(name)
        pairs = (
            word.split(":", 1) if word.split(":")[0] in known else (next(iter(known)), word)
            for word in words
        )
        return self._interact(2, self._data(name, dict(pairs)), **who)

    def autocomplete(self, name, focused, **values):
        choices = self.reply_to(self._interact(4, self._data(name, values, focused)))["choices"]
        assert len(choices) <= 25
        return [choice["value"] for choice in choices]

    def click(self, message, label, *, user="7"):
        data = {"component_type": 2, "custom_id": message.buttons[label]["custom_id"]}
        source = self._stored(message.channel, message.raw) | {
            "flags": 64 if message.private else 0
        }
        return self.reply_to(self._interact(3, data, message.channel, user, message=source))

    def explain(self, text, channel="101", user="7", **parts):
        """Use the context menu on a message."""
        (menu,) = (command for command in eventually(lambda: self.tree) if command["type"] == 3)
        message = self._stored(channel, {"content": text, **parts}, "55")
        data = {"name": menu["name"], "type": 3, "target_id": "55"}
        data |= {"resolved": {"messages": {"55": message}}}
        return self.reply_to(self._interact(2, data, channel, user))

    def mention(self, text, **where):
        return self.answer_to(self.write(f"{self.bot_mention} {text}", **where))

    def write(self, text, channel="101", user="7", under=None, bot=False, ping=False):
        """Write a message. Its text reaches the bot only in a direct message or with a mention."""
        number, is_direct = str(next(self._ids)), channel.startswith("99")
        mentioned = self.bot_mention in text or ping
        event = self._stored(channel, {"content": text if is_direct or mentioned else ""}, number)
        event |= {
            "author": self.guild.member(user)["user"] | {"bot": bot},
            "mentions": [_BOT] if mentioned else [],
            "mention_roles": [BOT_ROLE] if self.role_mention in text else [],
            "mention_everyone": self.everyone in text,
        }
        if not is_direct:
            event |= {"guild_id": "900", "member": {"roles": [], "flags": 0}}
        if under:
            parent = self._stored(channel, under.now.raw, under.id) | {"author": _BOT}
            reference = {"message_id": parent["id"], "channel_id": channel}
            event |= {"type": 19, "message_reference": reference, "referenced_message": parent}
        self.channels.add(channel)
        self._written[number] = channel, len(self.posts)
        socket = eventually(lambda: self.sockets)[-1]
        if self._intents & (_DIRECT_MESSAGES if is_direct else _GUILD_MESSAGES):
            self.call(self._dispatch(socket, "MESSAGE_CREATE", event))
        return number

    def start_thread(self, message):
        """Start a thread from a message in channel 101. The thread takes the message's id."""
        self.guild.kinds[message.id] = THREAD
        self.call(self._dispatch(self.sockets[-1], "THREAD_CREATE", self.guild.thread(message.id)))
        return message.id

    def answer_to(self, number):
        channel, earlier = self._written[number]
        return eventually(lambda: [p for p in self.posts[earlier:] if p.channel == channel])[0]

    def reply_to(self, number):
        return eventually(lambda: self.replies.get(number))

    def _subcommand(self, name):
        """Return the name of the top-level command that holds a subcommand, and the subcommand."""
        (found,) = (
            (group["name"], option)
            for group in eventually(lambda: self.tree)
            for option in group.get("options", [])
            if option["name"] == name
        )
        return found

    def _options(self, name):
        _, command = self._subcommand(name)
        return {option["name"]: option["type"] for option in command.get("options", [])}

    def _data(self, name, values, focused=None):
        kinds, read = self._options(name), {3: str, 4: int, 5: lambda word: word == "yes"}
        options = [
            {
                "type": kinds[key],
                "name": key,
                "value": read[kinds[key]](value),
                "focused": key == focused,
            }
            for key, value in values.items()
        ]
        return {
            "name": self._subcommand(name)[0],
            "options": [{"type": 1, "name": name, "options": options}],
        }

    def _interact(
        self, kind, data, channel="101", user="7", permissions=MANAGE_CHANNELS, roles=(), **more
    ):
        number, socket = str(next(self._ids)), eventually(lambda: self.sockets)[-1]
        person = {"id": user, "username": "asker", "discriminator": "0", "avatar": None}
        event = {
            "id": number,
            "application_id": _BOT["id"],
            "type": kind,
            "token": f"token-{number}",
            "version": 1,
            "attachment_size_limit": 10 << 20,
            "guild_id": "900",
            "channel": {"id": channel, "type": 0, "name": "ci", "position": 0},
            "member": {"user": person, "roles": roles, "flags": 0, "permissions": str(permissions)},
            "app_permissions": str(self.granted),
            "data": data,
            **more,
        }
        self._asked[number], self.sent_at[number] = {"channel": channel}, time.monotonic()
        self.call(self._dispatch(socket, "INTERACTION_CREATE", event))
        return number

    async def _dispatch(self, socket, name, data):
        await socket.send_json({"op": 0, "t": name, "s": next(self._sequence), "d": data})

    async def handle(self, request):
        if request.path.startswith("/gateway"):
            return await self._gateway(request)
        parts, (body, files) = (
            request.path.removeprefix("/api/v10/").split("/"),
            await _body(request),
        )
        if parts[0] in ("interactions", "webhooks"):
            return self._interaction(request.method, parts, body, files)
        if request.headers.get("Authorization") != f"Bot {TOKEN}":
            return refusal(401, 0)
        if parts[0] == "channels":
            await asyncio.sleep(600 if parts[1] in self.hanging else self.latency)
            respond = partial(self._in_channel, request.method, *parts[1:], body=body, files=files)
            paced = self.limits_rates and request.method != "GET"
            return self._rate_limited((request.method, parts[1]), respond) if paced else respond()
        return self._beside_channels(parts, body)

    def _beside_channels(self, parts, body):
        if parts[0] == "guilds":
            found = self.guild.member(parts[3]) if parts[2:] else self.guild.described()
            return answer(found) if found else refusal(404, 10007)
        if parts == ["users", "@me", "channels"]:
            self.channels.add(channel := f"99{body['recipient_id']}")
            return answer({"id": channel, "type": 1})
        if parts == ["users", "@me", "guilds"]:
            return answer([{"id": "900", "name": "Acme", "permissions": str(self.guild.granted)}])
        if parts[-1] == "commands":
            for command in body:
                discord_messages.check_command(command)
            self.tree = body
            return answer(
                [
                    {"id": "1", "application_id": _BOT["id"], "description": ""} | command
                    for command in body
                ]
            )
        application = {"name": "Laptime", "description": "", "icon": None, "verify_key": ""}
        application |= {
            "bot_public": self.is_public,
            "bot_require_code_grant": False,
            "owner": _BOT,
        }
        return answer(_BOT if parts[0] == "users" else {"id": _BOT["id"], **application})

    def _rate_limited(self, bucket, respond):
        if wait := self._rate.spend(bucket):
            self.slowed += 1
            response = answer({"retry_after": wait, "global": False}, 429, Via="1.1 google")
        else:
            response = respond()
        left, wait = self._rate.remaining(bucket)
        limits = {"Bucket": bucket[0], "Limit": 5, "Remaining": left, "Reset-After": f"{wait:.3f}"}
        response.headers.update(
            {f"X-RateLimit-{name}": str(value) for name, value in limits.items()}
        )
        return response

    async def _gateway(self, request):
        socket = await self.open_socket(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        ready = {"user": _BOT, "session_id": "1", "resume_gateway_url": self.gateway}
        ready |= {"guilds": [{"id": "900", "unavailable": True}]}
        try:
            async for frame in socket:
                op = json.loads(frame.data)["op"] if frame.type is web.WSMsgType.TEXT else None
                if op == 1:
                    await socket.send_json({"op": 11})
                elif op in (2, 6):
                    await self._dispatch(
                        socket, *(("READY", ready) if op == 2 else ("RESUMED", {}))
                    )
                    if op == 2:
                        await self._identify(socket, json.loads(frame.data)["d"]["intents"])
                    self.sockets.append(socket)
        finally:
            self.sockets = [other for other in self.sockets if other is not socket]
        return socket

    async def _identify(self, socket, intents):
        assert not intents & _PRIVILEGED_INTENTS, "Discord would close the connection with 4014"
        self._intents, self.logins = intents, self.logins + 1
        await self._dispatch(
            socket, "GUILD_CREATE", self.guild.described() | {"unavailable": False}
        )

    def _interaction(self, method, parts, body, files):
        number = parts[2].removeprefix("token-")
        asked = self._asked[number]
        if parts[-1] == "callback":
            assert number not in self.acked_at, "An interaction is acknowledged once"
            self.acked_at[number] = time.monotonic()
            asked |= {
                "replaced": body["type"] == 6,
                "flags": (body.get("data") or {}).get("flags", 0),
            }
            if body["type"] == 8:
                self.replies[number] = body["data"]
            return answer({"interaction": {"id": number, "type": 2}})
        assert number in self.acked_at, "A reply comes after the acknowledgement"
        if method == "DELETE":
            self.deleted.append(number)
            return web.Response(status=204)
        if not (seen := self._read(body, asked["channel"], files)):
            return refusal(400, 50035)
        seen.replaced = method == "PATCH" and asked["replaced"]
        seen.private = seen.replaced or bool(
            (asked if method == "PATCH" else body).get("flags", 0) & 64
        )
        self.replies[number] = seen
        return answer(self._stored(asked["channel"], body))

    def _in_channel(self, method, channel, *rest, body, files):
        if (instead := self.interfere(method, body)) is not None:
            return instead
        if channel not in self.channels:
            return refusal(404, 10003)
        own = [post for post in self.posts if post.channel == channel and not post.deleted]
        if method == "GET" and not rest:
            return answer(self.guild.channel(channel))
        if rest[0] == "thread-members":
            return refusal(404, 10007) if (channel, rest[1]) in self.outsiders else answer({})
        if method == "GET":
            shown = own[::-1][:100] if self.shows_history else []
            return answer([self._stored(channel, post.now.raw, post.id) for post in shown])
        if method == "PATCH":
            return self._edit(next((p for p in own if p.id == rest[1]), None), body, files)
        return self._post(channel, own, body, files)

    def _post(self, channel, own, body, files):
        if channel in self.closed_dms:
            return refusal(403, 50007)
        if self.guild.kinds.get(channel) == FORUM:
            return refusal(400, 50008)
        parent = body.get("message_reference", {}).get("message_id")
        if parent and not self.shows_history:
            return refusal(400, 160002)
        first = next((post for post in own if post.raw["nonce"] == body["nonce"]), None)
        if first and body.get("enforce_nonce") and self.remembers_nonces:
            return answer(self._stored(channel, first.raw, first.id))
        if not (seen := self._read(body, channel, files)):
            return refusal(400, 50035)
        seen.id, seen.parent = str(next(self._ids)), parent and str(parent)
        self.posts.append(seen)
        lost = self.after_post()
        return answer(self._stored(channel, body, seen.id)) if lost is None else lost

    def _edit(self, post, body, files):
        if post is None:
            return refusal(404, 10008)
        assert "allowed_mentions" in body, "An edit falls back to the default mentions"
        if not (seen := self._read(post.now.raw | body, post.channel, files)):
            return refusal(400, 50035)
        seen.pings = []
        post.edits.append(seen)
        return answer(self._stored(post.channel, seen.raw, post.id))

    def _read(self, message, channel, files):
        if self.rejects_rich and message.get("embeds"):
            return None
        seen = discord_messages.read(message, channel, files)
        seen.at = time.monotonic()
        return seen

    def _stored(self, channel, message, number=None):
        kept = {key: message.get(key) or [] for key in ("embeds", "components")}
        return {
            "id": number or str(next(self._ids)),
            "channel_id": channel,
            "type": 0,
            "content": message.get("content") or "",
            **kept,
        }


async def _body(request):
    if request.content_type != "multipart/form-data":
        return await request.json() if request.can_read_body else None, {}
    # aiohttp's own reader silences a warning in a way that other threads can undo.
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + await request.read()).get_payload()
    fields = {
        part.get_filename()
        or part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
        for part in parts
    }
    return json.loads(fields.pop("payload_json")), fields
