"""Texts to vectors, by a pretrained model. It needs the `embed` extra."""
