"""PaddlePaddle: its weights, their layout and their files. Nothing here imports it."""
