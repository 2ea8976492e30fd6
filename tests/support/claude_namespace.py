"""The first program inside a new network namespace: `claude_namespace.py FD`.

It opens a port on loopback, hands the listening socket out through FD, and keeps the namespace
alive until FD is closed. A socket stays in the namespace that it was made in, so the test can serve
a client that reaches nothing else.
"""

import fcntl
import socket
import struct
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1  # netdevice(7)


def main(channel):
    with socket.socket() as listener, socket.socket(fileno=int(channel)) as outside:
        fcntl.ioctl(listener, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        listener.bind(("127.0.0.1", 0))
        listener.listen(64)
        socket.send_fds(outside, [b"."], [listener.fileno()])
        outside.recv(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
