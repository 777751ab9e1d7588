"""What the risk and survival models share: their inputs, their cohort, and how they are scored.

`nhanes`, `nhanes_fhir`, `scoring` and `cards` are for training, and import heavy libraries.
"""
