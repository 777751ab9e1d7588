"""Footwatch's sequence network, and the published design that it is compared with."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from footwatch_healing.inputs import CHART_INPUTS, VISIT_COLUMNS
from footwatch_healing.sequence import HORIZONS, OUTCOMES

_VISIT, _CHART = 2 * len(VISIT_COLUMNS), 2 * len(CHART_INPUTS)
_NEXT = len(OUTCOMES) - len(HORIZONS)


class Standardise(nn.Module):
    """Each column as a z-score, and whether it is known. One never seen in training is unknown."""

    centre: Tensor
    spread: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("spread", torch.ones(columns))

    def adapt(self, rows: Tensor) -> None:
        self.centre = rows.nanmean(0)
        spread = ((rows - self.centre) ** 2).nanmean(0).sqrt()
        self.spread = torch.where(spread > 1e-6, spread, torch.nan)

    def forward(self, values: Tensor) -> Tensor:
        scores = (values - self.centre) / self.spread
        unknown = scores.isnan()
        return torch.cat([torch.where(unknown, 0.0, scores).clamp(-5, 5), unknown.float()], -1)


class Forecaster(nn.Module):
    """Turns a subclass's logits into calibrated chances, in the order of OUTCOMES."""

    def __init__(self) -> None:
        super().__init__()
        self.visit_scores = Standardise(len(VISIT_COLUMNS))
        self.chart_scores = Standardise(len(CHART_INPUTS))
        self.slope = nn.Parameter(torch.ones(len(OUTCOMES)), requires_grad=False)
        self.shift = nn.Parameter(torch.zeros(len(OUTCOMES)), requires_grad=False)

    def logits(self, visits: Tensor, lengths: Tensor, chart: Tensor) -> Tensor:
        raise NotImplementedError

    def chances(self, logits: Tensor) -> Tensor:
        """Healing is a hazard for each span of weeks, so a later chance is never the smaller."""
        worse, hazards = torch.split(logits * self.slope + self.shift, [_NEXT, len(HORIZONS)], 1)
        return torch.cat([worse.sigmoid(), 1 - (-functional.softplus(hazards).cumsum(1)).exp()], 1)

    def forward(self, visits: Tensor, lengths: Tensor, chart: Tensor) -> Tensor:
        return self.chances(self.logits(visits, lengths, chart))


def _last(steps: Tensor, lengths: Tensor) -> Tensor:
    index = (lengths - 1).reshape(-1, 1, 1).repeat(1, 1, int(steps.shape[2]))
    return steps.gather(1, index).flatten(1)


class SequenceNetwork(Forecaster):
    """A small GRU, whose head also sees the last visit and the chart directly."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.recurrent = nn.GRU(_VISIT, width, batch_first=True)
        joined = width + _VISIT + _CHART
        self.direct = nn.Linear(joined, len(OUTCOMES))
        self.head = nn.Sequential(
            nn.Linear(joined, 64), nn.ReLU(), nn.Dropout(0.2), nn.Linear(64, len(OUTCOMES))
        )
        nn.init.zeros_(self.direct.weight)

    def logits(self, visits: Tensor, lengths: Tensor, chart: Tensor) -> Tensor:
        scores = self.visit_scores(visits)
        last = _last(torch.cat([self.recurrent(scores)[0], scores], 2), lengths)
        joined = torch.cat([last, self.chart_scores(chart)], 1)
        logits: Tensor = self.direct(joined) + self.head(joined)
        return logits


class PublishedLstm(Forecaster):
    """Three layers of 200 units over a fixed number of visits, given the same inputs."""

    def __init__(self, window: int) -> None:
        super().__init__()
        self.window = window
        self.recurrent = nn.LSTM(_VISIT + _CHART, 200, num_layers=3, batch_first=True)
        self.head = nn.Linear(200, len(OUTCOMES))

    def logits(self, visits: Tensor, lengths: Tensor, chart: Tensor) -> Tensor:
        # A wound with too few visits has unknown ones before its first.
        index = lengths[:, None] - self.window + torch.arange(self.window)
        recent = visits[torch.arange(len(visits))[:, None], index.clamp(min=0)]
        scores = self.visit_scores(recent.masked_fill(index[..., None] < 0, torch.nan))
        charts = self.chart_scores(chart)[:, None].expand(-1, self.window, -1)
        logits: Tensor = self.head(self.recurrent(torch.cat([scores, charts], 2))[0][:, -1])
        return logits
