import re

from bot.commands.table import COMMANDS
from tests.command_reference import PAGE, current_page
from tests.fakes.github_world import job
from tests.harness import ROOT


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "Run script/update-docs"


def test_each_commands_json_keys_are_documented(repo, laptime):
    repo.run(job("build"), job("test", 90, "failure"))
    table = PAGE.read_text(encoding="utf-8").partition("| Command | Keys |")[2]
    words = {"job": "name:build", "subscriptions": "", "help": "", "unsubscribe": "1"}
    words |= dict.fromkeys(["subscribe", "schedule"], "acme/widgets channel:slack:C1")
    words |= {"whatif": "name:build drop:yes", "mute": "2h channel:slack:C1", "me": "octocat"}
    laptime.ask("repo acme/widgets")

    names = [command.name for command in COMMANDS if command.surfaces != "button"]
    # `watch` would wait for the attempt that `rerun` starts.
    for name in sorted(names, key=lambda name: name.startswith(("un", "rerun"))):
        (row,) = re.findall(rf"(?m)^\|[^|]*`{name}`[^|]*\|(.*)", table)
        keys = laptime.data(f"{name} {words.get(name, 'acme/widgets')}").keys()
        assert keys <= set(re.findall(r"\w+", row)), name


def test_every_link_between_pages_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    links = [
        (page.parent / path if path else page, anchor)
        for page in pages
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page.read_text("utf-8"))
    ]

    assert len(links) > 20
    for target, anchor in links:
        assert target.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"\W+", "-", heading.lower()) for heading in headings]
