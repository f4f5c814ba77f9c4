"""The parts of `ksgmi.plot`, which need matplotlib."""
