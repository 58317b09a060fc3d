"""The built-in kind of model, apart from its networks: what goes into them, and what is made of their output."""
