"""The networks that score a pool from its features."""
