"""Model folders, and running exported models without PyTorch."""
