from tiny import own_cache, toy, workshop  # noqa: F401
