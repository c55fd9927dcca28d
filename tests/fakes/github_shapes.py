"""GitHub's objects, with every field that its schema requires."""

from datetime import UTC, datetime

SERVER = "https://github.com"

_USER_LINKS = """
    avatar events followers following gists organizations received_events repos starred
    subscriptions
"""
_REPO_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags hooks issue_comment
    issue_events issues keys labels languages merges milestones notifications pulls releases
    stargazers statuses subscribers subscription tags teams trees
"""
_REPO_COUNTS = """
    forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count
    network_count subscribers_count
"""
_LONG_AGO = "2020-01-01T00:00:00Z"


def iso(epoch):
    return epoch and datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _links(base, names):
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}


def user(api, login):
    url = f"{api}/users/{login}"
    facts = {"id": 1, "node_id": "U", "gravatar_id": "", "site_admin": False, "type": "User"}
    return {
        "login": login,
        "url": url,
        "html_url": f"{SERVER}/{login}",
        **facts,
        **_links(url, _USER_LINKS),
    }


def brief_repo(api, repo_id, name, private):
    owner, _, short = name.partition("/")
    return {
        "id": repo_id,
        "node_id": "R",
        "name": short,
        "full_name": name,
        "private": private,
        "owner": user(api, owner),
        "description": None,
        "fork": False,
        "url": f"{api}/repos/{name}",
        "html_url": f"{SERVER}/{name}",
        **_links(f"{api}/repos/{name}", _REPO_LINKS),
    }


def full_repo(api, repo):
    features = ("issues", "projects", "wiki", "pages", "discussions", "downloads")
    return {
        **brief_repo(api, repo.id, repo.name, repo.visibility != "public"),
        "visibility": repo.visibility,
        "default_branch": "main",
        "archived": False,
        "disabled": False,
        **_links(f"{SERVER}/{repo.name}", "clone git ssh svn"),
        **dict.fromkeys(_REPO_COUNTS.split(), 0),
        **{f"has_{feature}": False for feature in features},
        **dict.fromkeys(("homepage", "language", "mirror_url", "license")),
        **dict.fromkeys(("pushed_at", "created_at", "updated_at"), _LONG_AGO),
    }


def workflow(api, repo, workflow_id, name):
    return {
        "id": workflow_id,
        "node_id": "W",
        "name": name,
        "path": f".github/workflows/{name.lower()}.yml",
        "state": repo.workflow_states.get(name, "active"),
        "url": f"{api}/repos/{repo.name}/actions/workflows/{workflow_id}",
        **_links(f"{SERVER}/{repo.name}", "html badge"),
        "created_at": _LONG_AGO,
        "updated_at": iso(at) if (at := repo.workflow_updates.get(name)) else _LONG_AGO,
    }


def run(api, repo, facts):
    """Complete a run's own facts with those that follow from its repository as it is now."""
    url = f"{api}/repos/{repo.name}/actions/runs/{facts['id']}"
    own = brief_repo(api, repo.id, repo.name, repo.visibility != "public")
    return {
        "node_id": "WR",
        "url": url,
        "html_url": f"{SERVER}/{repo.name}/actions/runs/{facts['id']}",
        "repository": own,
        "head_repository": own,
        "head_commit": None,
        "pull_requests": [],
        "workflow_url": f"{api}/repos/{repo.name}/actions/workflows/{facts['workflow_id']}",
        **_links(url, "jobs logs check_suite cancel rerun artifacts"),
        **facts,
    }


def job(api, repo, run_facts, job_id):
    """Return the fields of a job that Laptime has no use for."""
    base = f"{api}/repos/{repo.name}"
    return {
        "id": job_id,
        "node_id": "J",
        "run_id": run_facts["id"],
        "run_url": f"{base}/actions/runs/{run_facts['id']}",
        "url": f"{base}/actions/jobs/{job_id}",
        "check_run_url": f"{base}/check-runs/{job_id}",
        "html_url": f"{SERVER}/{repo.name}/actions/runs/{run_facts['id']}/job/{job_id}",
        "head_sha": run_facts["head_sha"],
        "head_branch": run_facts["head_branch"],
        "workflow_name": run_facts["name"],
        "runner_group_id": 0,
        "runner_group_name": "GitHub Actions",
    }


def comparison(api, repo, base, head):
    """Return the fields of a comparison that Laptime reads."""
    if paths := repo.changed_files.get(head):
        return {"status": "ahead", "commits": [], "files": [{"filename": path} for path in paths]}
    hashes = [sha for sha, _, _ in repo.commits]
    if not {base, head} <= set(hashes):
        return None
    commits = [
        {"sha": sha, "author": user(api, login), "commit": {"message": message}}
        for sha, login, message in repo.commits[hashes.index(base) + 1 : hashes.index(head) + 1]
    ]
    return {"status": "ahead" if commits else "behind", "commits": commits}


def pull_request(api, repo, number, sha):
    url = f"{api}/repos/{repo.name}/pulls/{number}"
    author = user(api, repo.pull_authors.get(number, "author"))
    side = {"label": "fix", "ref": "fix", "sha": sha, "user": author, "repo": full_repo(api, repo)}
    label, base = repo.pull_refs.get(number, ("acme:fix", "main"))
    relations = "comments commits statuses html issue review_comments review_comment self"
    return {
        "id": number,
        "node_id": "PR",
        "number": number,
        "title": "A pull request",
        "url": url,
        "state": "closed" if number in repo.closed_pulls else "open",
        "user": author,
        "head": side | {"label": label, "ref": label.partition(":")[2]},
        "base": side | {"ref": base, "sha": "0" * 40},
        "labels": [],
        "author_association": "NONE",
        "mergeable_state": "clean",
        "_links": {name: {"href": url} for name in relations.split()},
        **_links(
            url, "comments commits diff html issue patch review_comment review_comments statuses"
        ),
        **dict.fromkeys(("assignee", "body", "closed_at", "merge_commit_sha", "merged_at")),
        **dict.fromkeys(("milestone", "auto_merge", "mergeable", "merged_by")),
        **dict.fromkeys(("additions", "changed_files", "comments", "commits", "deletions"), 0),
        **dict.fromkeys(("locked", "merged", "maintainer_can_modify"), False),
        **dict.fromkeys(("created_at", "updated_at"), _LONG_AGO),
        "review_comments": 0,
    }


def installation(api, installation_id, owner, selection="all"):
    return {
        "id": installation_id,
        "app_id": 1,
        "app_slug": "laptime",
        "target_id": 1,
        "target_type": "Organization",
        "repository_selection": selection,
        "events": [],
        "account": user(api, owner)
        | {"name": owner, "slug": owner}
        | dict.fromkeys(("created_at", "updated_at")),
        "permissions": {"actions": "read"},
        **_links(f"{api}/app/installations/{installation_id}", "access_tokens html repositories"),
        **dict.fromkeys(("single_file_name", "suspended_by", "suspended_at")),
        **dict.fromkeys(("created_at", "updated_at"), _LONG_AGO),
    }


def annotation(message):
    unused = dict.fromkeys(("start_column", "end_column", "raw_details"))
    place = {"path": ".github", "blob_href": SERVER, "start_line": 1, "end_line": 1}
    return {"message": message, "title": "", "annotation_level": "failure", **place, **unused}
