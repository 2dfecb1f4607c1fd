"""The `kernel-harness` command, for use from a checkout."""

from harness.cli import main

if __name__ == "__main__":
    main()
