"""Run a command, and write what it used to a file: launch.py REPORT LIMIT_SECONDS COMMAND...

A process's peak memory starts from its parent's, so this parent stays as small as Python can be.
"""

import os
import signal
import sys
import time

report, limit_seconds, *command = sys.argv[1:]
started = time.perf_counter()
child = os.posix_spawnp(command[0], command, os.environ)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.setitimer(signal.ITIMER_REAL, float(limit_seconds))
_, status, usage = os.wait4(child, 0)
seconds = time.perf_counter() - started
signal.setitimer(signal.ITIMER_REAL, 0)
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(report, "w") as file:  # noqa: PTH123
    code = os.waitstatus_to_exitcode(status)
    print(code, seconds, usage.ru_utime + usage.ru_stime, peak_bytes, file=file)
