"""The entry point, which handles signals and Ctrl-C from before the first heavy import."""

import gc
import signal
import sys


def main() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        # As an exception, which lets a half-written file be removed. A signal that nohup ignores stays so.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    # Imports make many lasting objects, which the collector need not look over so often.
    gc.set_threshold(5000, 100)
    try:
        from rankwise.cli import app

        app.main()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
