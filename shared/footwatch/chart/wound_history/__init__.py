"""Working out a patient's wounds: which diagnoses are one wound, and which measurements are its.

`timeline.py` reads the record in order of time, as a clinician would. It hands each diagnosis,
amputation, measurement and word of healing to the module of that name, which updates the
wounds in the index. A clinician's `decisions` outrank what those modules would work out.
"""
