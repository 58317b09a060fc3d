"""Readers for the files in which people keep their guides."""
