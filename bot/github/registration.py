"""The link that opens GitHub's form for a new App, with Laptime's permissions filled in."""

from urllib.parse import urlencode


def registration_link(server_url: str, public_url: str | None, *, reruns: bool) -> str:
    """Build the link. The App may write only for `reruns`, and has a webhook with `public_url`."""
    fields = [
        # An App's name must be unique on GitHub, so the person has to change this one.
        ("name", "Laptime for YOUR-TEAM"),
        ("description", "Says why a GitHub Actions run failed, and where its time goes"),
        ("url", public_url or server_url),
        ("public", "false"),
        ("actions", "write" if reruns else "read"),
        ("checks", "read"),
        ("contents", "read"),
        ("pull_requests", "read"),
        ("webhook_active", "true" if public_url else "false"),
    ]
    if public_url:
        fields.append(("webhook_url", f"{public_url.rstrip('/')}/github/webhook"))
        # Only the event about approvals needs this permission.
        fields.append(("deployments", "read"))
        events = "workflow_run", "workflow_job", "deployment_review"
        fields += (("events[]", event) for event in events)
    return f"{server_url}/settings/apps/new?{urlencode(fields)}"
