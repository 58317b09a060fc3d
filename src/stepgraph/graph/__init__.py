"""Graph algorithms: targets, decoding and schedules."""
