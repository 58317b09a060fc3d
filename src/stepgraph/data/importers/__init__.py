"""Converters from published data sets to stepgraph's records. Each yields a `Raw` for each record that it meets."""
