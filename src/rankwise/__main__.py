"""The command as a process: it may be stopped at any time, even while it is still importing."""

import gc
import signal
import sys


def main() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        # As an exception, which lets a half-written file be removed. A signal that nohup ignores stays so.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    # Imports make many objects and no garbage, and looking them over, also at exit, is a sixth of a short run.
    gc.set_threshold(100_000)
    try:
        from rankwise.cli import app

        app.main()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
