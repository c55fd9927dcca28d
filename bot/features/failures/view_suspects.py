"""Show when each distinct failure began and who may have caused it."""

from collections.abc import Iterable, Sequence
from typing import Any

from bot.features.failures.suspects import actor_made_change
from bot.features.runs import view_run
from bot.features.runs.view_coverage import join_names
from bot.model.failure import Failure
from bot.model.run import Run
from bot.model.suspects import Origin
from bot.report.fitting import one_line, truncate
from bot.report.report import Row, Span, link, row

_MAX_NAMES = 5


def origin_text(origin: Origin) -> tuple[str | Span, ...]:
    """Describe an origin: `since run #605 (Add search) by alice · commits`."""
    first, authors, url = origin.first_run, origin.authors, compare_url(origin)
    if origin.last_good_sha == first.sha:
        return "since run ", view_run.run_link(first), ", on a commit that passed before"
    names = _names(origin)
    title = origin.suspects[0].title if len(origin.suspects) == 1 else ""
    words = f" ({truncate(one_line(title), 60)})" if title else ""
    if authors:
        words += f" by {names}" if len(authors) == 1 else f", suspects: {names}"
    return "since run ", view_run.run_link(first), words, *commits_link(url)


def own_origin_rows(origin: Origin) -> list[Row]:
    """Describe a failure that began in the run being shown, whose byline names its actor."""
    run, url = origin.first_run, compare_url(origin)
    if origin.last_good_sha == run.sha:
        return [row("This commit passed before, so no commit is a suspect.")]
    if origin.authors in ((), (run.actor,)) and (actor_made_change(run) or not origin.authors):
        return [row(link("Commits since the last pass", url))] if url else []
    label = "Suspect" if len(origin.authors) == 1 else "Suspects"
    return [row(f"{label}: {_names(origin)}", *commits_link(url))]


def commits_link(url: str) -> tuple[str | Span, ...]:
    """Return the end of a row that links to the commits since the last pass, if there is a URL."""
    return (" · ", link("commits since the last pass", url)) if url else ()


def group_by_origin(failures: Iterable[Failure]) -> list[tuple[Origin, list[str]]]:
    """List the distinct failures, oldest first, each with the names of the jobs that have it."""
    found: dict[tuple[int, tuple[str, ...]], tuple[Origin, list[str]]] = {}
    for failure in failures:
        for origin in failure.origins:
            key = origin.first_run.id, origin.authors
            _, job_names = found.setdefault(key, (origin, []))
            job_names.append(failure.job.name)
    return sorted(found.values(), key=lambda pair: pair[0].first_run.sort_key)


def _names(origin: Origin) -> str:
    return truncate(one_line(join_names(origin.authors, _MAX_NAMES)), 200)


def compare_url(origin: Origin) -> str:
    return commits_between_url(origin.last_good_sha, origin.first_run)


def commits_between_url(good_sha: str, run: Run) -> str:
    if good_sha in ("", run.sha) or not run.url:
        return ""
    return f"{run.url.rpartition('/actions/runs/')[0]}/compare/{good_sha}...{run.sha}"


def suspect_names(origins: Iterable[Origin]) -> list[str]:
    return list(dict.fromkeys(author for origin in origins for author in origin.authors))


def _run_reference(run: Run) -> dict[str, int]:
    return {"id": run.id, "number": run.number}


def origins_data(origins: Sequence[Origin]) -> dict[str, Any]:
    """Return the JSON keys for a failure's origins, of which the first is the newest."""
    return {
        "first_failed": _run_reference(origins[0].first_run) if origins else None,
        "suspects": suspect_names(origins),
        "origins": [
            {
                "first_failed": _run_reference(origin.first_run),
                # A single origin would repeat the failure's own reason.
                "reason": origin.reason if len(origins) > 1 else None,
                "suspects": list(origin.authors),
                "commits": [suspect.sha for suspect in origin.suspects],
                "commits_url": compare_url(origin) or None,
            }
            for origin in origins
        ],
    }
