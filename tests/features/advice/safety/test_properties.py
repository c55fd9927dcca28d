"""Apply every edit to generated workflows, and judge the result without the product's check."""

import random
import re
import shutil
import subprocess

import pytest
import yaml

from bot.features.advice.ranking import advise
from bot.features.advice.workflow_history import WorkflowRuns
from tests.features.advice.conftest import PRICES
from tests.features.advice.safety.generated import generate_runs, generate_workflow
from tests.workflows import edited, files_of

LASTING = ["main", "release/2.4", "2.x", "an-unusual-lasting-branch"]
PROVOKED = {
    "cancel_superseded", "duplicate_trigger", "timeout", "cache", "split", "rebalance",
    "merge_short_jobs", "needless_wait", "cheaper_runner", "idle_schedule", "slow_setup",
    "build_cache", "smaller_matrix", "repeat_after_queue", "stop_early", "path_filter",
}  # fmt: skip


@pytest.fixture(scope="module")
def applied():
    """List each edit of every registered rule, with the text before and after it."""
    results = []
    for seed in range(80):
        rng = random.Random(seed)
        files = files_of(text := generate_workflow(rng, filters_paths=seed % 8 == 0))
        runs = generate_runs(rng, files.top)
        changed = {run.id: [rng.choice(["src/a.py", "site/a.html", "site/b.html"])] for run in runs}
        found = advise([WorkflowRuns(runs, files, "main", changed_files=changed)], PRICES)
        items = (item for item in found.workflows[0].candidates if item.edits)
        results += [(item, text, edited(files.top, item.edits)) for item in items]
    return results


def load(text):
    return yaml.load(text, yaml.CSafeLoader)


def steps_of(job):
    return [inner for step in job["steps"] for inner in step.get("parallel", [step])]


def needs_of(job):
    needs = job.get("needs", [])
    return [needs] if isinstance(needs, str) else needs


def work_in(job):
    return set(re.findall(r"WORK_(\w+)", str(job)))


def work_before(job, jobs):
    needed = [jobs[need] for need in needs_of(job)]
    return {work for need in needed for work in work_in(need) | work_before(need, jobs)}


def describe_work(jobs):
    """Map each piece of work to its job, and to the tools that are selected when it runs."""
    described = {}
    for job in jobs.values():
        tools = {}
        for step in steps_of(job):
            uses, run = step.get("uses", ""), step.get("run", "")
            if "setup-node" in uses:
                tools["node"] = uses, step.get("with", {}).get("node-version")
            if "rust-toolchain" in uses or run.startswith("rustup"):
                tools["rust"] = uses or run
            described |= dict.fromkeys(work_in(step), (job, dict(tools)))
    return described


def runs_on_push(document, branch):
    if "push" not in document["on"]:
        return False
    push = document["on"]["push"] or {}
    patterns = push.get("branches") or ["**", *(f"!{p}" for p in push.get("branches-ignore", []))]
    runs = False
    for pattern in patterns:
        if re.fullmatch(pattern.lstrip("!").replace("**", ".+"), branch):
            runs = not pattern.startswith("!")
    return runs


def test_the_generated_workflows_provoke_edits_of_many_kinds(applied):
    assert {item.kind for item, _, _ in applied} >= PROVOKED


def test_every_job_runs_for_the_same_events_after_the_same_gates_with_the_same_tools(applied):
    for item, *texts in applied:
        old, new = map(load, texts)
        context = f"{item.kind}\n{texts[1]}"
        for branch in LASTING:
            is_queued = branch == "main" and "merge_group" in new["on"] and item.tradeoff
            assert is_queued or runs_on_push(old, branch) == runs_on_push(new, branch), context
        for key in "on", "concurrency":
            assert item.tradeoff or old.get(key) == new.get(key), context
        paths = [(new["on"].get(event) or {}).get("paths") for event in ("push", "pull_request")]
        assert paths[0] in (None, paths[1]), context
        if "queue: max" in texts[0]:
            assert old["concurrency"] == new["concurrency"], context
        after = describe_work(new["jobs"])
        for work, (job, tools) in describe_work(old["jobs"]).items():
            new_job, new_tools = after[work]
            assert tools == new_tools, context
            assert item.tradeoff or job.get("if") == new_job.get("if"), context
            assert job.get("cache-mode") == new_job.get("cache-mode"), context
            if work in ("last", "upload"):
                assert work_before(job, old["jobs"]) <= work_before(new_job, new["jobs"]), context
            if work == "upload" or "cache-mode" in job or "package-manager-cache" in str(job):
                assert str(job).count("cache") == str(new_job).count("cache"), context
        for name, job in old["jobs"].items():
            matrices = (
                j.get("strategy", {}).get("matrix") for j in (job, new["jobs"].get(name, {}))
            )
            if name not in new["jobs"] or next(matrices) != next(matrices):
                assert "required" in " ".join(item.warnings), context


def without_newer_syntax(text):
    """Rewrite the syntax that actionlint does not know, keeping every step and its id."""
    if not re.search("parallel:|queue:|cache-mode:", text):
        return text
    document = load(text)
    document.get("concurrency", {}).pop("queue", None)
    for job in document["jobs"].values():
        job.pop("cache-mode", None)
        job["steps"] = steps_of(job)
    return yaml.dump(document, Dumper=yaml.CSafeDumper).replace(": null", ":")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_every_edited_workflow(applied, tmp_path):
    for number, (item, _, text) in enumerate(applied):
        (tmp_path / f"{number}-{item.kind}.yml").write_text(without_newer_syntax(text))
    command = ["actionlint", "-shellcheck=", "-pyflakes=", '-ignore=label "ubuntu-8-cores"']

    done = subprocess.run([*command, *tmp_path.iterdir()], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
