"""What the fakes share: a loop on a thread of its own, and a server on loopback."""

import asyncio
import threading
import time

from aiohttp import web


def eventually(condition, seconds=30):
    """Wait for a condition to give something true, and return that."""
    began = time.monotonic()
    while not (value := condition()):
        assert time.monotonic() < began + seconds, "The condition never came true"
        time.sleep(min(0.2, 0.005 + (time.monotonic() - began) / 20))
    return value


class Background:
    def __init__(self):
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._live()), daemon=True)
        self._thread.start()
        self._ready.wait()

    async def _live(self):
        self.loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        self._ready.set()
        await self._done.wait()

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(120)

    def stop(self):
        self.loop.call_soon_threadsafe(self._done.set)
        self._thread.join()


class Server(Background):
    """A loopback server. Subclasses define `handle`, and `violations` lists invalid requests."""

    def __init__(self, tls=None):
        super().__init__()
        self.violations = []
        self.sockets = []
        self.down = False
        self.call(self._listen(tls))

    async def _listen(self, tls):
        app = web.Application(client_max_size=30_000_000)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=tls, backlog=1024).start()
        self.host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    async def _handle(self, request):
        if self.down:
            return web.Response(status=503, text="Down")
        try:
            return await self.handle(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception as error:
            self.violations.append(f"{request.path}: {error!r}")
            raise

    async def open_socket(self, request):
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        return socket

    def hang_up(self, code=1001):
        for socket in list(self.sockets):
            self.call(socket.close(code=code))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.hang_up()
        self.call(self._runner.cleanup())
        self.stop()
