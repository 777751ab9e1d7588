"""Published one-year rates of major amputation with an open wound."""

from dataclasses import dataclass

from footwatch.v1.survival_pb2 import WoundGrade
from footwatch_survival.examination import Examination


@dataclass(frozen=True, order=True)
class Rate:
    estimate: float
    low: float
    high: float
    source: str


def _of_stage(stage: int, *figures: float) -> Rate:
    estimate, low, high = figures
    source = f"WIfI stage {stage}, with its 95% interval (van Reijen et al., 2019)"
    return Rate(estimate, low, high, source)


def _of_kind(estimate: float, kind: str) -> Rate:
    source = f"{kind}; the range runs from neuropathic to ischaemic ulcers (Meloni et al., 2020)"
    return Rate(estimate, 0.005, 0.066, source)


# No one at stage 1 lost a limb in that review, which is no ground for saying that no one can.
BY_STAGE = {
    2: _of_stage(2, 0.08, 0.03, 0.21),
    3: _of_stage(3, 0.11, 0.06, 0.18),
    4: _of_stage(4, 0.38, 0.21, 0.58),
}
NEUROPATHIC = _of_kind(0.005, "A neuropathic ulcer")
ISCHAEMIC = _of_kind(0.066, "An ischaemic ulcer")
UNTESTED = _of_kind(0.066, "An ischaemic ulcer, until perfusion tests show otherwise")


def wound_rate(seen: Examination, grade: WoundGrade) -> Rate:
    if rate := BY_STAGE.get(grade.wifi_stage_at_least):
        if grade.HasField("wifi_stage"):
            return rate
        source = f"{rate.source}; the stage is a minimum, so the range runs up to stage 4's"
        return Rate(rate.estimate, rate.low, BY_STAGE[4].high, source)
    flow, arteries = seen.limbs.perfusion(seen.side), seen.limbs.feet.artery_disease
    if flow.low or seen.limbs.ischaemic_diagnoses(seen.wound):
        return ISCHAEMIC
    if flow.settled == 0 or arteries.present is False:
        return NEUROPATHIC
    if arteries.present:
        return ISCHAEMIC
    return NEUROPATHIC if "neuropathic_ulcer" in seen.wound.concepts else UNTESTED
