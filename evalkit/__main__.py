"""The process: settings that must precede any import, then the command line."""

import gc
import os
import sys


def main() -> None:
    # evalkit spreads its own work over the cores. BLAS threads would compete with that, and
    # make the last digits depend on their number.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make objects by the hundred thousand and little garbage: collecting is wasted there.
    gc.set_threshold(100_000)
    try:
        from evalkit.cli import run
        from evalkit.cli.process import tidy_on_signals, watched_streams

        # The streams come first, so that nothing else gets the number of one that is closed.
        with watched_streams(), tidy_on_signals():
            run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # likewise at exit


if __name__ == "__main__":
    main()
