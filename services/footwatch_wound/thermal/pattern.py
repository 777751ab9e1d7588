"""For research only: how much a sole looks like one from the public set's group with diabetes.

That group is twice the age of its controls, and the label is not an ulcer or a risk of one.
"""

import numpy as np
import xgboost
from scipy import ndimage

from footwatch_wound.network import SHIPPED
from footwatch_wound.pixels import Floats
from footwatch_wound.thermal import angiosomes
from footwatch_wound.thermal.soles import Sole

FILES = {level: f"thermal-pattern-{level}.json" for level in ("foot", "angiosome")}


def _summary(celsius: Floats) -> list[float]:
    values = celsius[np.isfinite(celsius)]
    mean = values.mean()
    rough = np.abs(ndimage.laplace(celsius))
    rows = np.nonzero(np.isfinite(celsius))[0]
    toe_to_heel = np.mean((rows - rows.mean()) * (values - mean)) / (rows.std() + 1)
    spread = np.percentile(values, (2, 25, 75, 98)) - mean
    return [mean, values.std(), *spread, toe_to_heel, np.nanmean(rough)]


def foot_features(sole: Sole) -> Floats:
    whole = _summary(sole.celsius)
    parts = np.array([_summary(part) for part in angiosomes.split(sole).values()])
    index = angiosomes.thermal_change_index(angiosomes.mean_temperatures(sole))
    parts[:, 0] -= whole[0]
    return np.array([[*whole, *parts.ravel(), index]])


def angiosome_features(sole: Sole) -> Floats:
    parts = angiosomes.split(sole).values()
    return np.array([[index, *_summary(part)] for index, part in enumerate(parts)])


FEATURES = {"foot": foot_features, "angiosome": angiosome_features}


def pattern_scores(sole: Sole) -> dict[str, float]:
    """From 0 to 1, for the whole foot and each angiosome."""
    scores = [
        xgboost.Booster(model_file=SHIPPED / FILES[level]).inplace_predict(features(sole))
        for level, features in FEATURES.items()
    ]
    names = ["foot", *angiosomes.REFERENCE_CELSIUS]
    return {name: round(float(s), 3) for name, s in zip(names, np.concatenate(scores), strict=True)}
