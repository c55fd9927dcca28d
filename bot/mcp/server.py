"""The MCP server, which passes each tool call to the dispatcher."""

import asyncio
import json
import logging
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from bot.app import open_app
from bot.commands.dispatch import Dispatcher
from bot.mcp.content import UNTRUSTED_NOTICE, tool_content
from bot.mcp.tools import TOOLS, find_tool
from bot.model.caller import AGENT
from bot.model.errors import LaptimeError, Unavailable
from bot.settings import Settings

logger = logging.getLogger(__name__)

CALL_TIMEOUT_SECONDS = 55
"""The limit for a call, apart from the time that it asks to wait. Many clients allow 60 s."""
_INSTRUCTIONS = (
    "Laptime answers questions about GitHub Actions, and changes nothing. After a push, call "
    "`wait`. For a failure, call `why`. For slow or costly CI, call `advise`. In a result, "
    f"`omitted` counts the items beyond `top` in each list. {UNTRUSTED_NOTICE}"
)
_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=True
)


async def serve_stdio(settings: Settings) -> None:
    """Answer a client on stdin and stdout, until stdin closes."""
    async with open_app(settings) as app, stdio_server() as (reader, writer):
        server = build_server(Dispatcher(app))
        await server.run(reader, writer, server.create_initialization_options())


def build_server(dispatcher: Dispatcher) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.input_schema,
                    annotations=_READ_ONLY,
                )
                for tool in TOOLS
            ]
        )

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            content = await _answer(dispatcher, params.name, params.arguments or {})
        except LaptimeError as error:
            return _error_result(f"{error}\n{error.snippet}".strip())
        except Exception as error:
            # The exception's message could contain a secret, so only its type is shown.
            fault = f"Laptime hit a fault of its own ({type(error).__name__}). Please report it."
            logger.error("%s failed: %s", params.name, fault)
            return _error_result(fault)
        # Some clients give the model only one of the two parts, so each holds the whole answer.
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=content
        )

    return Server(
        "laptime",
        version=version("laptime"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _answer(
    dispatcher: Dispatcher, name: str, arguments: Mapping[str, object]
) -> dict[str, Any]:
    tool = find_tool(name)
    values = tool.validate(arguments)
    try:
        async with asyncio.timeout(CALL_TIMEOUT_SECONDS + int(values.get("timeout", 0))):
            report = await dispatcher.report(tool.request(values), AGENT)
    except TimeoutError:
        raise Unavailable(
            f"{name} is still reading from GitHub. What it has read is cached, so call it again."
        ) from None
    return tool_content(report, int(values["top"]))


def _error_result(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
