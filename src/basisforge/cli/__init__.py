"""The command line. A command imports what it needs, so that `--help` stays quick."""
