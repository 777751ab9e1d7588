"""The facts about one patient, resolved into a chart. No I/O."""
