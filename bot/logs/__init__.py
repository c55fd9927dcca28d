"""Parse a failed job's log into an excerpt: the lines that explain it, and a signature."""

from bot.logs.masking import mask
from bot.logs.passing_log import PassingLog
from bot.logs.reader import LogReader, excerpt_from_annotations
from bot.logs.steps import StepHint

__all__ = ["LogReader", "PassingLog", "StepHint", "excerpt_from_annotations", "mask"]
