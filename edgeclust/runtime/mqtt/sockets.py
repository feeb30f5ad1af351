"""What we need of paho's socket that paho does not offer."""

import socket
from contextlib import suppress
from select import select
from time import monotonic
from typing import Any

from paho.mqtt.client import Client


def set_tcp_option(client: Client, option: str, *, on: bool = True) -> None:
    channel = client.socket()
    if isinstance(channel, socket.socket) and hasattr(socket, option):
        with suppress(OSError):
            channel.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), on)


def queue_acknowledgements(client: Client, packet_ids: list[int]) -> None:
    client.on_socket_register_write = lambda *_: None  # or paho would write each at once
    for packet_id in packet_ids:
        client.ack(packet_id, 1)
    client.on_socket_register_write = None


def write_queued(client: Client) -> None:
    """In one TCP segment, rather than one for each packet. Never call it from paho's callbacks."""
    if client.want_write():
        set_tcp_option(client, "TCP_CORK")
        client.loop_write()
        set_tcp_option(client, "TCP_CORK", on=False)


def has_input(client: Client) -> bool:
    channel: Any = client.socket()
    return channel is not None and bool(select([channel], [], [], 0)[0])


def hang_up(client: Client) -> None:
    """Closing with unread data would reset the connection, and lose what we last sent."""
    channel: Any = client.socket()
    if channel is None:
        return
    with suppress(OSError), socket.socket(fileno=socket.dup(channel.fileno())) as duplicate:
        client.disconnect()
        deadline = monotonic() + 1
        while client.want_write() and client.socket() and monotonic() < deadline:
            select([], [duplicate], [], 0.1)
            client.loop_write()
        duplicate.settimeout(0.2)
        while duplicate.recv(2**16) and monotonic() < deadline:
            pass
    channel.close()
