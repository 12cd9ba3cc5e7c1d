"""Runs a command on a pseudo-terminal, and answers each of its questions with the next key.

Usage: terminal.py KEYS COMMAND...   A `!` among the keys runs $MEANWHILE first.
"""

import os
import pty
import select
import subprocess
import sys
import termios
import time

keys = list(sys.argv[1])
child, terminal = pty.fork()
if child == 0:
    os.execvp(sys.argv[2], sys.argv[2:])

seen, asked = b"", 0
while select.select([terminal], [], [], 120)[0]:
    try:
        seen += os.read(terminal, 65536)
    except OSError:
        break
    if seen.count(b"[q] quit") > asked:
        asked += 1
        if not keys:
            sys.exit(f"one question too many:\n{seen.decode()}")
        if keys[0] == "!":
            keys.pop(0)
            subprocess.run(os.environ["MEANWHILE"], shell=True, check=False, capture_output=True)
        # Until it reads single keys, the terminal would keep Ctrl-D to itself.
        while termios.tcgetattr(terminal)[3] & termios.ICANON:
            time.sleep(0.01)
        os.write(terminal, b"basemint check\r")
        time.sleep(1)
        # The second is typed ahead of the next question.
        os.write(terminal, keys.pop(0).encode() + b"a")
else:
    sys.exit(f"it hangs:\n{seen.decode()}")

print(seen.decode().replace("\r", ""))
assert not keys, f"it did not ask for {keys}"
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256)
