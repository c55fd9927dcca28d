"""Detects jobs that may deploy or publish, which must not be cancelled, hurried or re-run."""

import re
from functools import lru_cache

from bot.features.graph.job_tree import JobNode, JobTree
from bot.model.workflow_file import JobDefinition

_DEPLOY_NAME = re.compile(
    r"(?<![a-z])(?:deploy|releas|publish|promot|roll-?out|provision|migrate|(?:cd|ship)(?![a-z]))"
)
_RELEASE_VERB = r"(?:release|ship|promote|roll-?out)(?![a-z])"
"""These words count only as the name of a task, script or local action, unlike `--release`."""
_DEPLOY_STEP = re.compile(
    r"(?<![a-z])(?:deploy(?!ment)|publish(?![^\n]{0,25}(?:test|result|report|coverage)))"
    rf"|\b(?:make|just|task|rake|run|yarn|pnpm|cargo|gradlew?|sbt|nx) (?:ci-)?{_RELEASE_VERB}"
    rf"|(?<![\w-]){_RELEASE_VERB}[\w-]{{0,40}}\.(?:sh|py|m?js|ts|rb|ps1)\b"
    rf"|(?:uses: \./\S{{0,80}}|\bscripts?)/{_RELEASE_VERB}"
    r"|\bto (?:prod|production|staging)\b|\bsam sync"
    r"|(?:gh|create|semantic)[- ]release|release-please|releaser|twine upload|gh-pages"
    r"|\b(?:docker|compose|git|gem|helm|nuget|make) push|with\.push: (?!false)"
    r"|auto-commit|create-pull-request"
    r"|\b(?:terraform|terragrunt|tofu)\b[^\n]{0,80} (?:apply|destroy)|helm upgrade|pulumi[ /]"
    r"|\bkubectl\b[^\n]{0,80} (?:apply|set|patch|rollout|scale)\b|argocd app|ansible-playbook"
    r"| --push\b|s3 sync|\b(?:aws|az|gcloud) [^\n]{0,40}\b(?:update|create-invalidation)"
    r"|\b(?:vercel|netlify|wrangler|flyctl|heroku)(?![\w/])|\b(?:ssh|scp)-action"
    r"|changesets/action|\b(?:maturin|anaconda) upload|\b(?:podman|buildah|crane|oras|trunk) push"
    r"|skopeo copy|imagetools create|cosign sign|\bfastlane\b|npm dist-tag|gh pr merge|\bjib\b"
    r"|release:perform|push=true|\bpublish(?:to(?!mavenlocal)|all|plugin)|\bcdk destroy"
    r"|\b(?:rsync|scp) [^\n]{0,200}\S:|\bssh [^\n]{0,100}@"
)
_DEPLOY_EVENTS = frozenset({"release", "deployment"})
_CI_WORKFLOW_NAME = re.compile(r"(?i)\b(?:ci|tests?|build|checks?|lint)\b")
_STATUS_FUNCTION = re.compile(r"(?i)\b(?:always|failure|cancelled) *\(")


def is_deploy_name(name: str) -> bool:
    return bool(_DEPLOY_NAME.search(name.lower()))


def may_deploy(node: JobNode, tree: JobTree) -> bool:
    """Return whether a job, or any job it calls, may deploy. An unreadable call counts as one."""
    return any(map(_leaf_may_deploy, tree.leaves(node.key)))


def runs_after_failure(job: JobDefinition) -> bool:
    return bool(_STATUS_FUNCTION.search(job.condition))


def definition_text(job_node: JobNode, tree: JobTree) -> str:
    """Return the text of a job's definition, together with that of any jobs it calls."""
    return "\n".join(
        dict.fromkeys(node.job.text for node in (job_node, *tree.leaves(job_node.key)))
    )


def _leaf_may_deploy(job_node: JobNode) -> bool:
    names = [f"{node.job.id} {node.job.name}" for node in job_node.path]
    # A name such as "Test and deploy" does not mean that every job in the workflow deploys.
    names += [
        node.file.name for node in job_node.path if not _CI_WORKFLOW_NAME.search(node.file.name)
    ]
    if job_node.job.uses or job_node.job.environment or any(map(is_deploy_name, names)):
        return True
    events = job_node.path[0].file.triggers.keys() - {"workflow_dispatch"}
    return bool(events and events <= _DEPLOY_EVENTS) or _has_deploy_step(job_node.job.text)


@lru_cache(maxsize=1024)
def _has_deploy_step(text: str) -> bool:
    steps = (line for line in text.split("\n") if not line.startswith(("needs:", "if:")))
    return bool(_DEPLOY_STEP.search("\n".join(steps)))
