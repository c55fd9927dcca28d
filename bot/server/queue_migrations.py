"""Migrates the DBOS queue of earlier releases. It needs DBOS, which only the server may import."""

import json

from dbos import DBOS

from bot.app import App


async def retire_errands(app: App) -> None:
    """Remove the `errand` workflows of release 0.1, each of which was one try at a post.

    The state migration marks their messages as pending and possibly posted. This marks a message
    as sent if its workflow completed the post.
    """
    if not (errands := await DBOS.list_workflows_async(name="errand", load_input=False)):
        return
    done = [
        errand
        for errand in errands
        if errand.output and json.loads(errand.output)["kind"] == "done"
    ]
    await app.state.messages.mark_sent([errand.workflow_id.rpartition(":")[0] for errand in done])
    await DBOS.delete_workflows_async([errand.workflow_id for errand in errands])
