"""What one server offers, and to whom. Every path that the server reads is named here, never by a client."""

import ipaddress
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stepgraph.errors import StepgraphError

SHORTEST_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class Capacity:
    """The most that the server takes on. docs/web.md lists these."""

    request_bytes: int = 10_000_000
    upload_bytes: int = 100_000_000
    open_requests: int = 256
    open_uploads: int = 8
    waiting_plans: int = 128
    waiting_seconds: float = 10.0
    """New planning requests are refused while one has been waiting for this long."""
    picture_seconds: float = 3600.0
    """How long a deleted plan's pictures outlast it, and their last use."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    workspace: Path
    """The folder of saved plans, pictures and taught models."""
    model: str | None = None
    device: str | None = None
    libraries: Mapping[str, Path] = field(default_factory=dict)
    datasets: Mapping[str, Path] = field(default_factory=dict)
    host: str = "127.0.0.1"
    other_names: Sequence[str] = ()
    """Host names by which clients may reach the server, besides `host`, localhost and plain IP addresses."""
    token: str | None = None
    capacity: Capacity = Capacity()

    def __post_init__(self) -> None:
        if self.token is None:
            if needs_token(self.host, self.other_names):
                raise StepgraphError("A server that other machines can reach needs a token: give one (--token).")
        elif not re.fullmatch(rf"[\w.~+/=-]{{{SHORTEST_TOKEN},}}", self.token, re.ASCII):
            raise StepgraphError(
                f"The token must be {SHORTEST_TOKEN} or more letters, digits or - _ . ~ + / =: "
                f"try {secrets.token_urlsafe(24)}."
            )


def as_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = as_address(name)
    return address.is_loopback if address else name.lower() == "localhost"


def needs_token(host: str, other_names: Sequence[str]) -> bool:
    """Another name means a proxy or a tunnel, which exposes even a server on loopback."""
    return not is_loopback(host) or bool(other_names)


def name_paths(entries: Iterable[str]) -> dict[str, Path]:
    """Entries are PATH or NAME=PATH. Without a name, the file or folder lends its own."""
    named: dict[str, Path] = {}
    for entry in entries:
        name, equals, rest = entry.partition("=")
        if equals and not Path(entry).exists():
            path = Path(rest)
        else:
            path = Path(entry)
            name = path.resolve().name.removesuffix(".gz").removesuffix(".jsonl")
        if not name or "/" in name or name in named:
            raise StepgraphError(f"{entry} needs a name of its own, with no slash in it: write NAME={path}.")
        named[name] = path
    return named
