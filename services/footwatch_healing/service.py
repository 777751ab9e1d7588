"""The healing service."""

from footwatch.runtime.model_service import ModelService
from footwatch.runtime.service import Context
from footwatch_healing.model import HealingModel


def build(context: Context) -> ModelService:
    model = HealingModel(context.site)
    return ModelService(context, lambda: model)
