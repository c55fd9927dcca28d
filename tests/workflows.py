"""Build workflow files and their runs, for tests that need no fake GitHub."""

import itertools
import json
from functools import cache
from textwrap import dedent

from msgspec.structs import replace

from bot.github.decoding import decode
from bot.github.payloads import WorkflowJobs, WorkflowRun
from bot.github.usage_page import read_usage_page
from bot.model.job import Job, Step, mark_carried_over
from bot.model.run import Run
from bot.model.workflow_file import FileRef, FileSet
from bot.model.workflow_parser import parse_workflow_file

EPOCH = 1_790_000_000
FOLDER = ".github/workflows"

_ids = itertools.count(1)


def parse(text, name="ci.yml"):
    return parse_workflow_file(dedent(text).lstrip("\n"), FileRef(f"{FOLDER}/{name}"))


def load(top, read):
    """Fetch level by level, as a loader does. `read` gives a file's text, or None."""
    files = FileSet(top)
    while wanted := files.unfetched:
        texts = {ref: read(ref) for ref in wanted}
        files = files.with_files({r: t and parse_workflow_file(t, r) for r, t in texts.items()})
    return files


def files_of(text, **called):
    """Load a workflow and its called files. Each keyword is a file name without `.yml`."""
    texts = {f"{FOLDER}/{name}.yml": dedent(called_text) for name, called_text in called.items()}
    return load(parse(text), lambda ref: texts.get(ref.path))


def make_job(name, start=0, seconds=60, conclusion="success", *, wait=0, steps=None, **more):
    """Make a job that was created `wait` before its start. Steps, if given, set its length."""
    seconds = sum(steps.values()) if steps else 0 if conclusion == "skipped" else seconds
    listed = enumerate((steps or {}).items(), start=1)
    return replace(
        Job(
            id=next(_ids),
            name=name,
            attempt=1,
            status="completed" if conclusion else "in_progress",
            conclusion=conclusion,
            created_at=start - wait,
            started_at=start,
            completed_at=start + seconds if conclusion else None,
            seen_at=start + seconds,
            ran=conclusion != "skipped",
            labels=() if conclusion == "skipped" else ("ubuntu-latest",),
            steps=tuple(Step(n, step, "success", took) for n, (step, took) in listed),
        ),
        **more,
    )


def make_run(*rows, at=0, **more):
    """Make a run of jobs whose times count from its start, which is `at` after EPOCH."""
    began, number = EPOCH + at, next(_ids)
    times = ("created_at", "started_at", "completed_at", "seen_at")
    jobs = mark_carried_over(
        replace(job, **{t: began + v for t in times if (v := getattr(job, t)) is not None})
        for job in rows
    )
    results = {job.conclusion for job in jobs}
    facts = {
        "id": number,
        "repo": "acme/widgets",
        "workflow": "CI",
        "branch": "main",
        "event": "push",
        "sha": f"{number:040x}",
        "status": "in_progress" if None in results else "completed",
        "conclusion": next((r for r in (None, "failure", "cancelled") if r in results), "success"),
        "created_at": began,
        "started_at": began,
        "seen_at": max((job.seen_at for job in jobs), default=began),
    }
    return Run(**facts | more, jobs=jobs)


@cache
def recorded(folder):
    jobs = decode((folder / "jobs.json").read_bytes(), WorkflowJobs).jobs
    run = decode((folder / "run.json").read_bytes(), WorkflowRun).to_run(EPOCH)
    return replace(run, jobs=mark_carried_over(job.to_job(EPOCH) for job in jobs))


@cache
def real_case(folder):
    """Return a real workflow's files, its run, and the model-labelled key of each job's name."""
    case = json.loads((folder / "case.json").read_bytes())
    source = folder / case["jobs_from"]

    def read(ref):
        path = folder / "files" / ref.path
        return path.read_bytes() if path.exists() and not ref.repo else None

    top = FileRef(case["workflow"])
    run = read_usage_page(source) if source.suffix == ".txt" else recorded(source.parent)
    return load(parse_workflow_file(read(top), top), read), run, case["jobs"]


def edited(file, edits):
    lines = list(file.lines)
    for edit in reversed([edit for edit in edits if edit.file == str(file.ref)]):
        span = slice(edit.line - 1, edit.line - 1 + len(edit.old))
        assert tuple(lines[span]) == edit.old
        lines[span] = edit.new
    return "\n".join(lines)


def call(name):
    return f"./{FOLDER}/{name}.yml"
