"""`python -m tensorlint` is the `tensorlint` program."""

import os
import subprocess
import sys

from tensorlint._program import find_program

command = [find_program(), *sys.argv[1:]]
if sys.platform == "win32":
    sys.exit(subprocess.run(command, check=False).returncode)
os.execv(command[0], command)
