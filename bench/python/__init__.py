"""Workers that are written in Python. Each is run as a module, in a process of its own."""
