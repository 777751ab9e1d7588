"""What the risk and survival models share: their inputs, their cohort, and how they are scored.

`nhanes`, `scoring` and `cards` are for training, and import heavy libraries.
"""
