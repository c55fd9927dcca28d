"""gh and ci-time-tracker, pointed at the fake GitHub and at nothing else."""

from aiohttp import web

from tests.fakes.github import TOKEN
from tests.harness import ROOT

# The tracker's command line has no option for the API host.
_TRACKER = """
import functools, os, sys
from ci_time_tracker import cli
for name in "fetch_build_logs", "fetch_impact_inputs":
    setattr(cli, name, functools.partial(getattr(cli, name), api_url=os.environ["FAKE_API"]))
sys.exit(cli.main())
"""


def gh_run_view(testbed, run, *options):
    github = testbed.github
    github.interfere = _asked_only_by_gh
    environment = testbed.minimal_environment | {
        "HOME": str(testbed.directory),
        "GH_HOST": github.host,
        "GH_ENTERPRISE_TOKEN": TOKEN,
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GH_TELEMETRY": "false",
    }
    view = ["gh", "run", "view", str(run.id), "-R", f"{github.host}/{run.repo.name}"]
    return testbed.timed([*view, *options], environment)


def tracker_history(testbed, repo, home):
    """Time ci-time-tracker on 50 runs, with its cache under `home`."""
    own = {"HOME": str(home), "GITHUB_TOKEN": TOKEN, "FAKE_API": testbed.github.api}
    python = ROOT / ".venv" / "peers" / "bin" / "python"
    command = [python, "-c", _TRACKER, "--github", repo.name, "--last", "50"]
    return testbed.timed(command, testbed.minimal_environment | own)


def _asked_only_by_gh(request):
    if request.path.endswith("/artifacts"):
        return web.json_response({"total_count": 0, "artifacts": []})
    if request.path.endswith("/graphql"):
        return web.json_response({"data": {"repository": {"pullRequests": {"nodes": []}}}})
    return None
