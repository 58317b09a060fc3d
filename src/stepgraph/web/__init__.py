"""The HTTP API and the page that `stepgraph serve` offers. Needs the `web` extra."""
