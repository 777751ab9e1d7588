"""`footwatch demo`: a simulated hospital that feeds the real gateway."""
