"""A fake GitHub: its lists, caps, ETags, limits and sign-in, as its documents describe them."""

import asyncio
import hashlib
import hmac
import inspect
import itertools
import json
import time
from collections import Counter
from typing import NamedTuple

import jwt
from aiohttp import web

from tests.fakes import github_shapes as shapes
from tests.fakes.github_artifacts import FakeArtifacts
from tests.fakes.github_files import FakeFiles
from tests.fakes.github_logs import FakeLogs
from tests.fakes.github_reruns import FakeReruns
from tests.fakes.github_world import FakeRepo
from tests.fakes.loopback import Server

TOKEN = "ghp_fake0token0for0tests"
_SUSPENDED = "This installation has been suspended"
_FILTERS = {"branch": "head_branch", "event": "event", "head_sha": "head_sha"}


class LoggedRequest(NamedTuple):
    path: str
    status: int
    conditional: bool
    token: str | None
    began: float
    ended: float


def failure(status, message="Server Error", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return web.json_response({"message": message}, status=status, headers=headers)


def missing_permission(permission):
    message = "Resource not accessible by personal access token"
    return failure(403, message, x_accepted_github_permissions=permission)


async def after(seconds, response=None):
    await asyncio.sleep(seconds)
    return response


class FakeGitHub(Server):
    def __init__(self, tls=None, clock=time.time):
        super().__init__(tls)
        self.clock = clock
        self.api = f"{self.url}/api/v3"
        self.repos, self.old_names, self.notes = {}, {}, {}
        self.log, self.reruns = [], FakeReruns(clock)
        self.logs, self.files = FakeLogs(), FakeFiles()
        self.artifacts = FakeArtifacts(self.logs)
        self.latency = 0
        self.interfere = lambda request: None
        """Return a response to send in place of the real one, or something that will give it."""
        self.limit, self.used, self.resets_at = 5000, Counter(), int(self.clock()) + 3600
        self.tokens = {TOKEN: None}
        """Each valid token, and the one owner that it is limited to."""
        self.scopes = None
        self.sso = set()
        """The owners whose single sign-on the token is not authorised for."""
        self.people = set()
        """The owners that are not organisations."""
        self.app_key, self.installed, self.token_life = None, [], 3600
        """An installation's id is its owner's place in `installed`. None marks a removed one."""
        self.selected = {}
        """For each owner whose installation is on selected repositories, their full names."""
        self.suspended = set()
        """The owners whose installation is suspended."""
        self.in_flight = self.max_in_flight = 0
        self._ids = itertools.count(20_000_000_001)

    def __exit__(self, *error):
        self.logs.close()
        return super().__exit__(*error)

    def repo(self, name="acme/widgets", visibility="public"):
        self.repos[name.lower()] = FakeRepo(self.api, self._ids, name, visibility, self.clock)
        return self.repos[name.lower()]

    def rename(self, repo, name):
        self.old_names[repo.name.lower()] = self.repos.pop(repo.name.lower())
        repo.name, self.repos[name.lower()] = name, repo

    def webhook(self, run, secret):
        """Return the body and headers of a webhook for the run's current state."""
        event = {"action": "completed", "workflow_run": shapes.run(self.api, run.repo, run.facts)}
        return signed(json.dumps(event).encode(), secret)

    async def handle(self, request):
        began, self.in_flight = time.monotonic(), self.in_flight + 1
        self.max_in_flight = max(self.max_in_flight, self.in_flight)
        token = request.headers.get("Authorization", "").partition(" ")[2] or None
        try:
            await asyncio.sleep(self.latency)
            response = self.interfere(request)
            response = await response if inspect.isawaitable(response) else response
            response = self._respond(request, token) if response is None else response
        finally:
            self.in_flight -= 1
        path, conditional = (
            request.path_qs.removeprefix("/api/v3"),
            "If-None-Match" in request.headers,
        )
        self.log.append(
            LoggedRequest(path, response.status, conditional, token, began, time.monotonic())
        )
        return response

    def _respond(self, request, token):
        parts = request.path.removeprefix("/api/v3/").split("/")
        if "User-Agent" not in request.headers:
            return failure(403, "Request forbidden by administrative rules")
        if parts[0] == "app" or parts[-1] == "installation":
            return self._as_app(parts, token)
        if token and token not in self.tokens:
            return failure(401, "Bad credentials")
        if token and self.tokens[token] in self.suspended:
            return failure(403, _SUSPENDED)
        if token and parts[0] in ("repos", "orgs") and parts[1] in self.sso:
            link = f"https://github.com/orgs/{parts[1]}/sso?authorization_request=A1"
            return failure(403, "Protected by SAML", X_GitHub_SSO=f"required; url={link}")
        limit = self.limit if token else 60
        if self.used[token] >= limit and parts != ["rate_limit"]:
            response = failure(403, "API rate limit exceeded")
        else:
            response = self._conditional(request, self._route(request, parts, token))
            free = parts == ["rate_limit"] or (token and response.status == 304)
            self.used[token] += not free
        response.headers["x-ratelimit-limit"] = str(limit)
        response.headers["x-ratelimit-remaining"] = str(max(0, limit - self.used[token]))
        response.headers["x-ratelimit-reset"] = str(self.resets_at)
        if self.scopes is not None:
            response.headers["x-oauth-scopes"] = self.scopes
        if self.sso and parts == ["user", "repos"]:
            response.headers["X-GitHub-SSO"] = "partial-results; organizations=1"
        return response

    def _conditional(self, request, answer):
        if answer is None:
            return failure(404, "Not Found")
        response = answer if isinstance(answer, web.Response) else web.json_response(answer)
        if response.status != 200:
            return response
        # Each token has ETags of its own.
        salted = bytes(response.body) + request.headers.get("Authorization", "").encode()
        response.headers["ETag"] = etag = f'W/"{hashlib.md5(salted).hexdigest()}"'
        unchanged = request.headers.get("If-None-Match") == etag
        return web.Response(status=304, headers={"ETag": etag}) if unchanged else response

    def _route(self, request, parts, token):
        def sees(repo):
            own = token and (not self.tokens[token] or self._covers(self.tokens[token], repo.name))
            return repo.visibility == "public" or own

        visible = [repo for repo in self.repos.values() if sees(repo)]
        match parts:
            case ["repos", owner, name, *rest]:
                key = f"{owner}/{name}".lower()
                if key not in self.repos and (moved := self.old_names.get(key)):
                    path = "/".join([f"{self.api}/repositories/{moved.id}", *rest])
                    return failure(
                        301, "Moved Permanently", Location=f"{path}?{request.query_string}"
                    )
                repo = self.repos.get(key)
                return self._in_repo(request, repo, rest) if repo and sees(repo) else None
            case ["repositories", number, *rest]:
                repo = next(
                    (candidate for candidate in visible if str(candidate.id) == number), None
                )
                return repo and self._in_repo(request, repo, rest)
            case ["orgs" | "users" as kind, owner, "repos"]:
                return self._owned(request, visible, owner.lower(), as_user=kind == "users")
            case ["user", "repos"]:
                return self._repo_page(request, [r for r in visible if r.visibility != "public"])
            case ["installation", "repositories"]:
                owned = [r for r in visible if self._covers(self.tokens[token], r.name)]
                return self._repo_page(request, owned, "repositories")
            case ["rate_limit"]:
                limit, used = self.limit if token else 60, self.used[token]
                core = {
                    "limit": limit,
                    "remaining": limit - used,
                    "used": used,
                    "reset": self.resets_at,
                }
                return {"rate": core, "resources": {"core": core, "search": core}}
        return None

    def _covers(self, owner, name):
        """Return whether an owner's installation includes a repository."""
        return name.startswith(f"{owner}/") and name in self.selected.get(owner, [name])

    def _owned(self, request, visible, owner, *, as_user):
        owned = [repo for repo in visible if repo.name.lower().startswith(f"{owner}/")]
        if not owned or (owner in self.people and not as_user):
            return None
        shown = [repo for repo in owned if repo.visibility == "public" or not as_user]
        return self._repo_page(request, shown)

    def _in_repo(self, request, repo, parts):
        every = [shapes.workflow(self.api, repo, n, name) for name, n in repo.workflows.items()]
        workflows = [
            workflow for workflow in every if workflow["state"] not in ("deleted", "required")
        ]
        required = {str(workflow["id"]) for workflow in every if workflow["state"] == "required"}
        match parts:
            case []:
                return shapes.full_repo(self.api, repo)
            case ["actions", "workflows"]:
                return self._page(request, workflows, "workflows", repo)
            case ["actions", "workflows", number]:
                return next(
                    (workflow for workflow in workflows if str(workflow["id"]) == number), None
                )
            case ["actions", "workflows", number, "runs"] if number in required:
                return None
            case ["actions", "runs"] | ["actions", "workflows", _, "runs"]:
                return self._run_list(request, repo, parts[2] if parts[1] == "workflows" else None)
            case ["actions", "runs", number, *rest]:
                run = next(
                    (candidate for candidate in repo.runs if str(candidate.id) == number), None
                )
                if (request.method, rest) == ("POST", ["rerun-failed-jobs"]):
                    return self.reruns.answer(run)
                return run and self._in_run(request, run, rest)
            case ["actions", "jobs", number, *rest]:
                return self._in_job(request, repo, number, rest)
        return self._beside_actions(request, repo, parts)

    def _beside_actions(self, request, repo, parts):
        match parts:
            case ["contents", *path]:
                return self.files.answer(request, repo, "/".join(path))
            case ["actions", "artifacts"]:
                return self._page(request, self.artifacts.listed(repo), "artifacts", repo)
            case ["actions", "artifacts", number, "zip"]:
                return self.artifacts.redirect(request, repo, number)
            case ["check-runs", number, "annotations"]:
                return list(map(shapes.annotation, self.notes.get(int(number), [])))
            case ["pulls"]:
                return self._pull_list(request, repo)
            case ["pulls", number] if int(number) in repo.pulls:
                return shapes.pull_request(self.api, repo, int(number), repo.pulls[int(number)])
        return self._in_git(request, repo, parts)

    def _in_git(self, request, repo, parts):
        match parts:
            case ["git", "trees", *ref]:
                return self.files.tree(request, repo, "/".join(ref))
            case ["compare", _] if self.files.forbidden:
                return self.files.answer(request, repo, "")
            case ["compare", commits]:
                return shapes.comparison(self.api, repo, *commits.split("..."))
            case ["commits", short]:
                return self._commit(repo, short)
        return None

    def _pull_list(self, request, repo):
        head, state = request.query.get("head"), request.query.get("state", "open")
        pulls = (shapes.pull_request(self.api, repo, *pull) for pull in repo.pulls.items())
        return [
            pull
            for pull in pulls
            if head in (None, pull["head"]["label"]) and state in ("all", pull["state"])
        ]

    def _commit(self, repo, short):
        """The fake has the commits of its runs and `repo.commits`. Without any, it is empty."""
        hashes = [*(run.facts["head_sha"] for run in repo.runs), *(c[0] for c in repo.commits)]
        if not hashes:
            return failure(409, "Git Repository is empty.")
        for sha in hashes:
            if sha.startswith(short):
                return {"sha": sha}
        return failure(422, f"No commit found for SHA: {short}")

    def _in_job(self, request, repo, number, parts):
        rows = (row for run in repo.runs for row in run.jobs)
        row = next((candidate for candidate in rows if str(candidate["id"]) == number), None)
        return self.logs.redirect(request, row) if row and parts == ["logs"] else row

    def _in_run(self, request, run, parts):
        by_number = {str(attempt.get("run_attempt", 1)): attempt for attempt in run.attempts}
        match parts:
            case []:
                return shapes.run(self.api, run.repo, run.facts)
            case ["attempts", number] if number in by_number:
                return shapes.run(self.api, run.repo, by_number[number])
            case [*_, "jobs"] if not run.lists_jobs:
                return None
            case ["jobs"] if request.query.get("filter") == "all":
                return self._page(request, run.jobs, "jobs", run.repo)
            case ["jobs"] | ["attempts", _, "jobs"]:
                wanted = int(parts[1]) if parts[1:] else run.facts.get("run_attempt", 1)
                rows = [row for row in run.jobs if row.get("run_attempt", 1) == wanted]
                return self._page(request, rows, "jobs", run.repo)
            case ["artifacts"]:
                rows = self.artifacts.listed(run.repo, run)
                return self._page(request, rows, "artifacts", run.repo)
            case ["pending_deployments"]:
                return [] if run.facts["status"] == "completed" else run.pending_deployments
            case ["approvals"]:
                return run.reviews
        return None

    def _run_list(self, request, repo, workflow):
        query = request.query
        runs = [run.facts for run in repo.runs if workflow in (None, str(run.facts["workflow_id"]))]
        for key in _FILTERS.keys() & query.keys():
            runs = [run for run in runs if run[_FILTERS[key]] == query[key]]
        if "actor" in query:
            runs = [run for run in runs if run["actor"]["login"].lower() == query["actor"].lower()]
        if "status" in query:
            runs = [run for run in runs if query["status"] in (run["status"], run["conclusion"])]
        if "created" in query:
            assert query["created"].startswith("<="), "The fake knows only one form of `created`"
            runs = [run for run in runs if run["created_at"] <= query["created"][2:]]
        runs.sort(key=lambda run: (run["created_at"], run["id"]), reverse=True)
        cap = 1000 if query.keys() & {*_FILTERS, "status", "created", "actor"} else None
        if cap and repo.indexed_until:
            runs = [run for run in runs if run["created_at"] <= shapes.iso(repo.indexed_until)]
        if query.get("exclude_pull_requests") == "true":
            runs = [run | {"pull_requests": []} for run in runs]
        return self._page(
            request, runs[:cap], "workflow_runs", repo, lambda r: shapes.run(self.api, repo, r)
        )

    def _repo_page(self, request, repos, key=None):
        return self._page(request, repos, key, None, lambda repo: shapes.full_repo(self.api, repo))

    def _page(self, request, items, key, repo, shape=lambda item: item):
        size, page = (
            min(100, int(request.query.get("per_page", 30))),
            int(request.query.get("page", 1)),
        )
        shown = [shape(item) for item in items[(page - 1) * size : page * size]]
        response = web.json_response({"total_count": len(items), key: shown} if key else shown)
        if page * size < len(items):
            following = str(request.url.update_query(page=page + 1))
            if repo:
                following = following.replace(f"/repos/{repo.name}/", f"/repositories/{repo.id}/")
            response.headers["Link"] = f'<{following}>; rel="next"'
        return response

    def _as_app(self, parts, token):
        try:
            claims = jwt.decode(token, self.app_key, ["RS256"], {"require": ["iat", "exp", "iss"]})
            assert claims["exp"] <= self.clock() + 600
        except jwt.PyJWTError:
            return failure(401, "A JSON web token could not be decoded")
        found = {
            owner: shapes.installation(
                self.api, number, owner, "selected" if owner in self.selected else "all"
            )
            | {"permissions": {"actions": "write" if self.reruns.may_write else "read"}}
            for number, owner in enumerate(self.installed, start=1)
            if owner
        }
        if parts == ["app", "installations"]:
            return web.json_response(list(found.values()))
        if parts[-1] == "installation":
            owner, name = parts[1], "/".join(parts[1:3])
            covered = owner in found and (parts[0] != "repos" or self._covers(owner, name))
            return web.json_response(found[owner]) if covered else failure(404, "Not Found")
        if not (owner := self.installed[int(parts[2]) - 1]):
            return failure(404, "Not Found")
        if owner in self.suspended:
            return failure(403, _SUSPENDED)
        fresh = f"ghs_1_fake.{next(self._ids)}"
        self.tokens[fresh] = owner
        expiry = shapes.iso(self.clock() + self.token_life)
        return web.json_response({"token": fresh, "expires_at": expiry}, status=201)


def signed(body, secret, event="workflow_run", kind="application/json"):
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return body, {"X-GitHub-Event": event, "X-Hub-Signature-256": signature, "Content-Type": kind}
