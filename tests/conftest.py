import signal

from hypothesis import settings

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("rmax", derandomize=True, deadline=None, database=None)
settings.load_profile("rmax")

# A shell's background job ignores Ctrl-C, and passes that on to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)
