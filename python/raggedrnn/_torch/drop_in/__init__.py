"""What `raggedrnn.torch` is made of. Each file depends only on those before it here.

causes    why PyTorch runs a call, and what the user can do about it
service   one module's packed weights, and its count of calls
calls     computes a call, or finds the cause that prevents it
modules   our forward for each of PyTorch's modules
classes   puts ours into a module's class, and takes it out again
patching  puts ours into PyTorch's own classes, for the whole process
comparison, launcher    two uses of a patch: `compare`, and python -m raggedrnn.torch
"""

from raggedrnn import _extras

with _extras.needs("torch"):
    import torch  # noqa: F401
