"""The daemon, and the recorder of live traffic."""
