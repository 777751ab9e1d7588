from footwatch.runtime.model_service import ModelService
from footwatch.runtime.service import Context

from .model import GlucoseModel


def build(context: Context) -> ModelService:
    model = GlucoseModel(context.site)
    return ModelService(context, lambda: model)
