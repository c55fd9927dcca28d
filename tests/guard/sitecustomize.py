"""Refuse every address but loopback: in the tests, and in each process that they start."""

import sys


def refuse_other_hosts(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "127.0.0.1", b"127.0.0.1", "::1", "localhost"):
        raise PermissionError(f"Tests may reach only loopback, not {host!r}")


sys.addaudithook(refuse_other_hosts)
