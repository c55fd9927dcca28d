"""The read-through cache, as one command sees it."""

from bot.history.lists import Lists
from bot.history.lookup import Lookup
from bot.history.repos import Admit, Repos
from bot.history.source import Source


class History:
    """Every Repo that comes out has passed the access check, and the lists take only a Repo."""

    def __init__(self, source: Source, admit: Admit) -> None:
        self.source = source
        self.cache = source.cache
        self.repos = Repos(source, admit)
        self.lookup = Lookup(source, self.repos)
        self.lists = Lists(source)
