"""One trainer, and the objectives and recipes that it runs."""
