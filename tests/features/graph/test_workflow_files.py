"""Test how commands fetch, cache and limit workflow files."""

import json
import time
import tracemalloc

import pytest

from tests.fakes.github import after, failure
from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.real_data import serve_page, serve_recording

TOP, CALLED = ".github/workflows/ci.yml", ".github/workflows/called.yml"
HEAD, MERGE = "a" * 40, "b" * 40


def jobs_of(data):
    names = {job["id"]: job["name"] for job in data["jobs"]}
    return {j["name"]: (j["key"], sorted(names[n] for n in j["needs"])) for j in data["jobs"]}


def file_requests(github):
    return [request.path for request in github.log if "/contents/" in request.path]


def file_with_job(job_id):
    return f"jobs:\n  {job_id}:\n    name: build\n"


def serve_case(github, shared, name):
    folder = shared / "workflows" / name
    case = json.loads((folder / "case.json").read_bytes())
    source = (folder / case["jobs_from"]).resolve()
    if source.suffix == ".txt":
        run = serve_page(github.repo(), shared, source.stem)
        run.attempts[-1]["path"] = case["workflow"]
        run.link += "/attempts/1"
    else:
        run = serve_recording(github, source.parent)
    paths = (folder / "files").rglob("*.y*ml")
    github.files.put(
        run.repo, {str(p.relative_to(folder / "files")): p.read_bytes() for p in paths}
    )
    return run, case["jobs"]


@pytest.mark.parametrize(
    "name",
    [
        "skip-duplicate", "ttmetal-106", "ttmlir", "tttorch", "usage-cuda", "usage-examples",
        "usage-test", "usage-wheels", "charts-older-yaml",
    ],
)  # fmt: skip
def test_each_job_of_a_real_workflow_gets_its_labelled_key(github, shared, laptime, name):
    run, labelled = serve_case(github, shared, name)

    data = laptime.data(f"timeline {run.link}")

    assert (data["graph"], bool(data["jobs"])) == ("file", True)
    assert [job["key"] for job in data["jobs"]] == [labelled[j["name"]] for j in data["jobs"]]
    ends = {job["id"]: job["start_seconds"] + job["seconds"] for job in data["jobs"]}
    assert all(ends[need] <= j["start_seconds"] for j in data["jobs"] for need in j["needs"])
    unchanged = laptime.data(f"whatif {run.link} name:{data['jobs'][0]['key']} faster:0%")
    assert unchanged["new_elapsed_seconds"] == data["elapsed_seconds"]


def test_the_file_gives_the_true_critical_path_and_each_jobs_slack(ci, laptime):
    report = laptime.ask(f"timeline {ci().link}")

    assert jobs_of(report.data)["test (1)"] == ("test", ["build"])
    assert [span["name"] for span in report.data["chain"]] == ["build", "test (1)"]
    slack = {job["name"]: job["slack_seconds"] for job in report.data["jobs"]}
    assert slack == {"build": 0, "docs": 1510 - 301, "test (1)": 0, "test (2)": 720}
    assert not any(report.notes)


def test_a_commits_file_is_fetched_once_until_it_is_pruned(github, ci, laptime):
    run = ci(sha=HEAD)
    for command in "timeline", "matrix":
        laptime.ask(f"{command} {run.link}")
    assert file_requests(github) == [f"/repos/acme/widgets/contents/{TOP}?ref={HEAD}"]

    laptime.call(laptime.app.cache.prune(int(time.time()) + 31 * 86400, 0, 0))
    laptime.ask(f"timeline {run.link}")
    assert len(file_requests(github)) == 2


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("permission", "Contents: read"),
        ("missing", "GitHub has no .github/workflows/ci.yml"),
        ("outage", "HTTP 503"),
        ("silence", "not answering"),
        ("another file", "does not fit"),
        ("invalid", "not valid YAML"),
    ],
)
def test_without_a_fitting_file_the_graph_is_inferred_and_says_why(
    github, repo, ci, laptime, monkeypatch, trouble, words
):
    monkeypatch.setattr(
        "bot.history.files._DOWNLOAD_TIMEOUT_SECONDS", 0.3 if trouble == "silence" else 5
    )
    run = ci()
    github.files.forbidden = trouble == "permission"
    texts = {"missing": None, "another file": "jobs:\n  other: {}", "invalid": "jobs: ["}
    github.files.put(repo, {TOP: texts[trouble]} if trouble in texts else {})
    answer = {"outage": lambda: failure(503), "silence": lambda: after(0.5)}.get(trouble)
    github.interfere = lambda request: answer() if answer and "contents" in request.path else None

    report = laptime.ask(f"timeline {run.link}")

    assert (report.data["graph"], jobs_of(report.data)["test (1)"]) == (
        "inferred",
        (None, ["docs"]),
    )
    (note,) = filter(None, report.notes)
    assert ("inferred" in note, words in note) == (True, True)


def test_a_permission_that_is_granted_counts_at_once(github, ci, laptime):
    run, github.files.forbidden = ci(), True
    laptime.ask(f"timeline {run.link}")
    github.files.forbidden = False

    assert laptime.data(f"timeline {run.link}")["graph"] == "file"


@pytest.mark.parametrize(
    ("event", "local_call", "expected"),
    [
        ("push", False, "head"),
        ("pull_request", False, "head"),
        ("pull_request", True, "merge"),
        ("pull_request_target", False, "default"),
        ("pull_request_target", True, "merge"),
    ],
)
def test_each_event_reads_the_commit_that_ran(github, repo, laptime, event, local_call, expected):
    call = f"  other:\n    uses: ./{CALLED}\n" if local_call else ""
    for job_id, ref in ("head", HEAD), ("merge", MERGE), ("default", "main"):
        github.files.put(repo, {TOP: file_with_job(job_id) + call}, ref)
    # Without a local call, this entry is a call pinned to an old commit of the same repository.
    listed = [{"path": f"acme/widgets/{CALLED}@{MERGE}", "sha": MERGE}]
    run = repo.run(event=event, sha=HEAD, branch="fix", referenced_workflows=listed)

    assert jobs_of(laptime.data(f"timeline {run.link}"))["build"][0] == expected


def test_a_pull_request_that_lacks_the_file_uses_the_base_branchs_file(github, repo, laptime):
    github.files.put(repo, {TOP: file_with_job("base")}, "main")
    run = repo.run(event="pull_request", branch="fix")

    assert jobs_of(laptime.data(f"timeline {run.link}"))["build"][0] == "base"


def test_a_called_workflow_in_another_repository_follows_the_access_rule(
    github, repo, configure, start
):
    secret = github.repo("acme/secret", "private")
    hidden = "jobs:\n  hush:\n    name: build\n    steps:\n      - run: hush\n"
    github.files.put(secret, {CALLED: hidden}, MERGE)
    github.files.put(secret, {CALLED: hidden}, "v1")
    github.files.put(repo, {TOP: f"jobs:\n  a: {{}}\n  b:\n    uses: acme/secret/{CALLED}@v1\n"})
    listed = [{"path": f"acme/secret/{CALLED}@v1", "sha": MERGE}]
    *_, run = repo.series([[job("a"), job("b / build")]] * 3, referenced_workflows=listed)
    repo.run(job("a"), job("b / build", 20_000, "cancelled"))
    questions, laptime = (f"timeline {run.link}", "advise acme/widgets yaml:yes"), start()

    assert all("hush" in str(laptime.data(question)) for question in questions)
    assert f"/repos/acme/secret/contents/{CALLED}?ref={MERGE}" in file_requests(github)
    assert not any("hush" in repr(laptime.ask(question, IN_SLACK)) for question in questions)
    assert "may not be shown here" in laptime.text(questions[0], IN_SLACK)

    configure('[[access]]\nrepos = "acme/secret"\nchannels = "slack:C1"')
    assert jobs_of(start().ask(questions[0], IN_SLACK).data)["b / build"][0] == "b/hush"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)),
            "limit",
        ),
        ("a: " + "[" * 50_000, "nesting limit"),
        ("# padding\n" * 1_000_000, "size limit"),
    ],
    ids=["aliases", "nesting", "10 MB"],
)
def test_a_file_over_a_limit_is_refused_quickly_and_in_little_memory(
    github, repo, laptime, text, words
):
    run = repo.run()
    laptime.ask(f"timeline {run.link}")
    github.files.put(repo, {TOP: text.encode()})
    tracemalloc.start()
    began = time.process_time()
    try:
        report = laptime.ask(f"timeline {run.link}")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert (report.data["graph"], words in "".join(report.notes)) == ("inferred", True)
    # The fake is in this process too, and copies what it sends.
    assert (time.process_time() - began < 2, peak < 40_000_000) == (True, True)


def test_calls_in_a_loop_are_read_once_each(github, repo, laptime):
    files = {
        TOP: f"jobs:\n  a:\n    uses: ./{CALLED}",
        CALLED: f"jobs:\n  b:\n    uses: ./{TOP}\n  c: {{}}",
    }
    github.files.put(repo, files)

    data = laptime.data(f"timeline {repo.run(job('a / c')).link}")

    assert (jobs_of(data)["a / c"][0], len(file_requests(github))) == ("a/c", 2)


def test_called_files_share_one_limit_on_size(github, repo, laptime):
    calls = "".join(f"  {n}:\n    uses: ./.github/workflows/{n}.yml\n" for n in "ab")
    large = file_with_job("x") + "#" * 600_000
    files = {f".github/workflows/{n}.yml": large for n in "ab"}
    github.files.put(repo, {TOP: f"jobs:\n{calls}", **files})

    data = laptime.data(f"timeline {repo.run(job('a / build'), job('b / build')).link}")

    assert sum(job["key"] is None for job in data["jobs"]) == 1


def test_matrix_names_its_axes_and_says_what_a_ratio_means(ci, laptime):
    run = ci()

    assert laptime.data(f"matrix {run.link}")["families"][0]["axes"][0]["name"] == "shard"
    assert "shard 1 · takes 2.50× as long as shard 2" in laptime.text(f"matrix {run.link}")


def test_slowest_adds_a_step_up_across_jobs(ci, laptime):
    run = ci()

    totals = {
        total["name"]: total for total in laptime.data(f"slowest {run.link} top:1")["step_totals"]
    }

    assert (totals["Install"]["jobs"], totals["Install"]["seconds"]) == (2, 240)
    assert "4m 0s  Install · about 2m in each of 2 jobs" in laptime.text(f"slowest {run.link}")
