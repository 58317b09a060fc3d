"""The networks of the built-in model: SGAN extended so that steps inform one another."""
