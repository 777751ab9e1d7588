"""The two halves of the simulator: what happens to a wound, and what gets charted."""
