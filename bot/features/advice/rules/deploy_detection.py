"""Signs that a job does more than check the code, so that it is not to be stopped or hurried."""

import re
from functools import lru_cache

from bot.features.graph.job_tree import JobNode, JobTree
from bot.model.workflow_file import JobDefinition

_DEPLOY_NAME = re.compile(
    r"(?<![a-z])(?:deploy|releas|publish|promot|roll-?out|provision|migrate|cd(?![a-z]))"
)
_DEPLOY_STEP = re.compile(
    r"\bdeploy(?!ment)|\bpublish(?![^\n]{0,25}(?:test|result|report|coverage))"
    r"|(?:gh|create|semantic)[- ]release|release-please|releaser|twine upload|gh-pages"
    r"|\b(?:docker|git|gem|helm|nuget) push|with\.push: (?!false)|auto-commit|create-pull-request"
    r"|\b(?:terraform|terragrunt|tofu)\b[^\n]{0,80} (?:apply|destroy)|helm upgrade|pulumi[ /]"
    r"|\bkubectl\b[^\n]{0,80} (?:apply|set|patch|rollout|scale)\b|argocd app|ansible-playbook"
    r"| --push\b|s3 sync|\b(?:aws|az|gcloud) [^\n]{0,40}\b(?:update|create-invalidation)"
    r"|\b(?:vercel|netlify|wrangler|flyctl|heroku)(?![\w/])|\b(?:ssh|scp)-action"
    r"|\b(?:rsync|scp) [^\n]{0,200}\S:|\bssh [^\n]{0,100}@"
)
_CI_WORKFLOW_NAME = re.compile(r"(?i)\b(?:ci|tests?|build|checks?|lint)\b")
_STATUS_FUNCTION = re.compile(r"(?i)\b(?:always|failure|cancelled) *\(")


def is_deploy_name(name: str) -> bool:
    return bool(_DEPLOY_NAME.search(name.lower()))


def may_deploy(place: JobNode, places: JobTree) -> bool:
    """Tell whether a job, or any in a call, may. So may a call whose file cannot be read."""
    return any(map(_leaf_may_deploy, places.leaves(place.key)))


def runs_after_failure(job: JobDefinition) -> bool:
    return bool(_STATUS_FUNCTION.search(job.condition))


def definition_text(place: JobNode, places: JobTree) -> str:
    """Give all that a job says, or that a call and the jobs in it say."""
    return "\n".join(dict.fromkeys(node.job.text for node in (place, *places.leaves(place.key))))


def _leaf_may_deploy(place: JobNode) -> bool:
    names = [f"{node.job.id} {node.job.name}" for node in place.path]
    # In a workflow called "Test and deploy", each job speaks for itself.
    names += [node.file.name for node in place.path if not _CI_WORKFLOW_NAME.search(node.file.name)]
    if place.job.uses or place.job.environment or any(map(is_deploy_name, names)):
        return True
    return _has_deploy_step(place.job.text)


@lru_cache(maxsize=1024)
def _has_deploy_step(text: str) -> bool:
    steps = (line for line in text.split("\n") if not line.startswith(("needs:", "if:")))
    return bool(_DEPLOY_STEP.search("\n".join(steps)))
