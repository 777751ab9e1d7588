"""The SVS WIfI tables (Mills et al., J Vasc Surg 2014;59:220)."""

# By wound grade, then ischaemia grade, then infection grade.
_STAGES = (
    ("1123", "1234", "2234", "2334"),
    ("1123", "1234", "2344", "3344"),
    ("2234", "3344", "3444", "4444"),
    ("3344", "4444", "4444", "4444"),
)
# A value under each limit is one grade worse. An ankle pressure of exactly 100 is grade 1.
ISCHAEMIA_LIMITS = {
    "toe_pressure": (60, 40, 30),
    "tcpo2": (60, 40, 30),
    "abi": (0.8, 0.6, 0.4),
    "ankle_pressure": (100.001, 70, 50),
}


def stage(wound: int, ischaemia: int, infection: int) -> int:
    return int(_STAGES[wound][ischaemia][infection])
