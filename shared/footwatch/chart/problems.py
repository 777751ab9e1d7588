"""The concepts of diagnosis that call for a foot team, by what they are."""

WOUNDS = frozenset({"foot_ulcer", "wound", "stump_wound"})
INFECTIONS = frozenset({"foot_infection", "foot_abscess", "stump_infection"})
DEEP_INFECTIONS = frozenset(
    {"osteomyelitis", "exposed_bone", "deep_infection", "necrotising_infection", "gas"}
)
ISCHAEMIA = frozenset(
    {"acute_limb_ischaemia", "critical_ischaemia", "rest_pain", "ischaemic_ulcer"}
)
OF_A_STUMP = frozenset({"stump_wound", "stump_infection", "stump_necrosis"})
FOOT_PROBLEMS = frozenset({"gangrene", "charcot", "hot_swollen_foot"}).union(
    WOUNDS, INFECTIONS, DEEP_INFECTIONS, ISCHAEMIA, OF_A_STUMP
)
SEPSIS = frozenset({"fever", "sepsis", "severe_sepsis", "septic_shock"})
