"""The worker process, which `serve` starts with its own process id and the name of a log."""

import signal
import sys

from memoryhub.cli import set_up

if __name__ == "__main__":
    # Ctrl+C reaches every process in the terminal, and `serve` decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent, log = sys.argv[1:]
    set_up(log, console=not log)

    from memoryhub.serving import cluster

    cluster.run(int(parent))
