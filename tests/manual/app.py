"""The manual's `app.py`."""

import time


def main() -> None:
    end = time.process_time() + 0.4
    while time.process_time() < end:
        sum(range(100_000))  # The hottest line.


main()
