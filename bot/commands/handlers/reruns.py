"""The "Re-run failed jobs" button: the one thing that Laptime changes on GitHub."""

from bot.commands.context import Context
from bot.features.runs import view_run
from bot.model.errors import Forbidden, LaptimeError, Refused
from bot.model.run import Run
from bot.report.report import Action, Report, pluralize, row, section


async def ask_to_rerun(ctx: Context) -> Report:
    run = await _require_rerunnable_run(ctx)
    failed = pluralize(len(run.failed_jobs), "failed job")
    return Report(
        f"Re-run the {failed} of {view_run.run_name(run)}?",
        run.url,
        view_run.byline(run),
        sections=(section("", [row("Jobs that need them run again too. The channel is told.")]),),
        actions=(
            Action("Yes, re-run", "confirm-rerun", {**view_run.action_ids(run), "public": 1}),
        ),
    )


async def rerun(ctx: Context) -> Report:
    run = await _require_rerunnable_run(ctx)
    try:
        await ctx.history.rerun_failed_jobs(run)
    except Forbidden:
        raise LaptimeError(
            "GitHub refused the re-run. It may have started already or be over 30 days old, or the "
            "token may lack the permission Actions: write."
        ) from None
    title = f"🔁 {ctx.caller.name} re-ran the failed jobs of {view_run.run_name(run)}"
    return Report(title, run.url, view_run.byline(run))


async def _require_rerunnable_run(ctx: Context) -> Run:
    """Return the button's run, if the caller may re-run it and nobody has done so already."""
    if not ctx.caller.is_listed_in(ctx.settings.rerun_users):
        raise Refused(
            "Only the people listed in Laptime's settings may re-run jobs. To join them, have "
            f'"{ctx.caller.user}" added to rerun_users.'
        )
    ids = ctx.request.ids
    _, run = await ctx.history.run(ids.get("repo", 0), ids.get("run", 0), None)
    if run.attempt != ids.get("attempt") or not run.failed:
        raise LaptimeError(f"{view_run.run_name(run)} has been run again since that message.")
    return run
