"""PyTorch: its weights, which can be read without it, and the drop-in, which imports it."""
