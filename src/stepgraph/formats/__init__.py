"""Readers: people's files in, guides out. Nothing is fetched from the network."""

from stepgraph.formats.sources import (
    SUFFIXES,
    find_sources,
    parse_guides,
    parse_steps,
    read_guides,
    read_pool,
    read_steps,
)

__all__ = ["SUFFIXES", "find_sources", "parse_guides", "parse_steps", "read_guides", "read_pool", "read_steps"]
