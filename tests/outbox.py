"""Write to the outbox directly, as the stores do inside their own transactions."""

from bot.store.state.engines import transaction


def write_outbox(laptime, function, *arguments):
    def write(engine):
        with transaction(engine) as db:
            function(db, *arguments, laptime.clock())

    laptime.call(laptime.state.database.call(write))
