"""Score a classifier of close-ups beside a linear probe on the same, untrained encoder."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from footwatch.training.cards import table
from footwatch.training.scoring import tally
from footwatch_wound.network import Network
from footwatch_wound.photo import labels
from footwatch_wound.pixels import Floats, Picture
from footwatch_wound.training.fitting import as_batch
from footwatch_wound.training.networks import Encoder

Classes = Mapping[str, Sequence[Picture]]


def _names(classes: Classes) -> Floats:
    return np.array([name for name, pictures in classes.items() for _ in pictures])


def _pictures(classes: Classes) -> list[Picture]:
    return [picture for pictures in classes.values() for picture in pictures]


def _linear_probe(fit_on: Classes, test: Classes) -> Floats:
    encoder = Encoder().eval()

    def features(classes: Classes) -> Floats:
        with torch.no_grad():
            maps = (encoder(as_batch([picture]))[-1] for picture in _pictures(classes))
            return np.concatenate([features.mean(dim=(2, 3)).numpy() for features in maps])

    search = LogisticRegressionCV(
        Cs=np.logspace(-3, 0, 4),
        l1_ratios=(0,),
        scoring="accuracy",
        max_iter=500,
        use_legacy_attributes=False,
    )
    probe = make_pipeline(StandardScaler(), search).fit(features(fit_on), _names(fit_on))
    return np.asarray(probe.predict(features(test)))


def evaluate(network: Network, fit_on: Classes, test: Classes) -> list[str]:
    truth = _names(test)
    answers = [labels.likeliest(labels.probabilities(network, p)) for p in _pictures(test)]
    commonest = max(fit_on, key=lambda name: len(fit_on[name]))
    right = np.array([answers, _linear_probe(fit_on, test), [commonest] * len(truth)]) == truth
    rows = [["**All**", *map(tally, right)]]
    rows += [[name, *map(tally, right[:2, truth == name]), ""] for name in test]
    return [table(("Right answers", "Network", "Linear probe", "Always the commonest class"), rows)]
