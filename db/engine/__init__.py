"""The machinery under every noun, which knows none: the client, transactions and the events log."""

import os

# Motor runs each command on a thread, and sizes its pool when it is imported. Its default is five
# threads a core, which on a small machine leaves none to keep free for the events log.
MOTOR_THREADS = int(os.environ.setdefault("MOTOR_MAX_WORKERS", "24"))
