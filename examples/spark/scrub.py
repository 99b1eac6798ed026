"""Copy a plain event log from standard input to standard output, without private details.

It drops the environment, and replaces folders, the user's name and the host's.
"""

import getpass
import json
import re
import socket
import sys

FOLDERS = re.compile(r"(?<![\w.])/(?:tmp|home|root|Users|var)(?:/[\w.-]+)*?(?=/\w+\.py|[^\w./-])")
PROGRAM_FOLDERS = re.compile(r"(?<![\w.])(?:/[\w.-]+)+(?=/\w+\.py)")


def main() -> None:
    """Scrub each line."""
    names = {getpass.getuser(): "user", socket.gethostname(): "host"}
    for line in sys.stdin:
        if json.loads(line)["Event"] == "SparkListenerEnvironmentUpdate":
            continue
        scrubbed = FOLDERS.sub("/folder", PROGRAM_FOLDERS.sub("/folder", line))
        for name, replacement in names.items():
            scrubbed = scrubbed.replace(f'"{name}"', f'"{replacement}"')
        sys.stdout.write(scrubbed)


if __name__ == "__main__":
    main()
