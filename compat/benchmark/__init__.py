"""The parts of `compat/bench`."""
