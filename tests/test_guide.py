"""The guide's commands give the output that it quotes, and its settings are valid."""

import json
import re
import shlex

import pytest

from bot.commands.parsing import parse_text
from tests.harness import ROOT

GUIDE = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8")


def code_blocks(language):
    blocks = re.findall(rf"(?s)```{language}\n(.*?)```", GUIDE)
    assert blocks
    return blocks


@pytest.mark.parametrize("block", code_blocks("console"), ids=lambda block: block.split()[3])
def test_a_command_prints_what_the_guide_quotes(cli, block):
    command, _, quoted = block.partition("\n")

    result = cli(*shlex.split(command.removeprefix("$ laptime ")))

    parts = (re.escape(part.strip()) for part in quoted.split("…"))
    assert result.code == 0
    assert re.fullmatch("(?s)" + ".*?".join(parts), result.out.strip()), result.out


def test_the_chat_commands_in_the_text_are_understood():
    texts = re.findall(r"`/ci ([^`]+)`", GUIDE)

    assert texts
    for text in texts:
        assert parse_text(text).command.name == text.split()[0]


def test_the_settings_are_valid_together(github, configure, cli):
    configure("\n".join(code_blocks("toml")))

    settings_check, *_ = json.loads(cli("doctor", "--json").out)["checks"]

    assert (settings_check["subject"], settings_check["status"]) == ("Settings", "ok")


def test_the_agent_configuration_is_the_one_that_manifest_prints(cli):
    (block,) = code_blocks("json")

    assert json.loads(block) == cli("manifest", "--json").json["mcp_config"]
