"""A job's log in, the few lines that say why it failed out."""

from bot.analysis.logs.masking import mask
from bot.analysis.logs.passing_log import PassingLog
from bot.analysis.logs.reader import LogReader, excerpt_from_annotations
from bot.analysis.logs.steps import StepHint

__all__ = ["LogReader", "PassingLog", "StepHint", "excerpt_from_annotations", "mask"]
