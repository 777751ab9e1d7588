"""Clinical rules that several services share. They read a chart, and do no I/O.

A rule that one service uses is in that service, such as `footwatch_survival/fever_and_sepsis.py`.
"""
