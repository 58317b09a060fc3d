"""Pretrained encoders: from texts and pictures to a vector for each token or cell."""
