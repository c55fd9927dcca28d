"""Patterns for the runner, and the actions that most workflows use."""

from bot.logs.patterns.phrases import BILLING_REFUSAL
from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.LOST: (
        r"(Error: )?The runner has received a shutdown signal",
        r"(Error: )?The (self-hosted |hosted )?runner\b.* lost communication with the server",
        r"(Error: )?The (self-hosted|hosted) runner\b.* encountered an error",
        r"The job was not acquired by Runner",
        r"The job was not started because it repeatedly failed to be acquired",
        rf"(?i:{BILLING_REFUSAL})",
        r"An unexpected error has occurred and we've been automatically notified",
        r"GitHub Actions has encountered an internal error",
        r"Received request to deprovision",
    ),
    Role.LIMIT: (
        r"(Error: )?The action\b.* has timed out",
        r"(Error: )?The job\b.* has exceeded the maximum execution time",
    ),
    Role.GENERIC: (
        r"(Error: )?(The operation|A task|The run) was cancell?ed( by \S+)?\.?$",
        r"(Error: )?(\w+ ){0,3}The process .* failed with exit code",
        r"(Error: )?The (strategy configuration|job) was cancell?ed because",
        r"(Error: )?Failed to resolve action download info\.?$",
        r"Canceling since a higher priority",
        r"(Error: )?(Docker|Action|Node) (\w+ )?failed with exit code",
        r"(issues found|Failed test were found|Final attempt failed\. Child_process exited)",
    ),
    Role.NOISE: (
        r"\[command\]|shell: /|Post job cleanup|Cleaning up orphan|Terminate orphan process",
        r"Download action repository|Getting action download info|Prepare (workflow|all required)",
        r"Secret source: |Complete job name: |Back off [\d.]+ seconds|Waiting \d+ seconds before",
        r"Retrying in [\d.]+ seconds",
        r"Node(\.js)? ?\d+ (actions are|is being) deprecated",
    ),
    Role.TASK: (r"Failed to initialize container",),
    Role.CAUSE: (
        r"(Error: )?(Unable to resolve action|Can't find 'action\.ya?ml'|Input required and not)",
    ),
}
