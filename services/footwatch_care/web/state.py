"""What the views of one care service share."""

from footwatch.runtime.service import Context
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.api.tokens import TokenVerifier
from footwatch_care.app_state import AppState
from footwatch_care.settings import CareSettings
from footwatch_care.web.feed_monitor import FeedMonitor
from footwatch_care.web.oauth import identity_providers
from footwatch_care.web.sessions import Signer
from footwatch_care.web.templating import template_environment


class WebState(AppState):
    def __init__(
        self, context: Context, manager: AlertManager, care: CareSettings, verifier: TokenVerifier
    ) -> None:
        super().__init__(context, manager, care, verifier)
        self.signer = Signer(self.settings)
        self.templates = template_environment(care, self.timezone)
        self.identity_providers = identity_providers(self)
        self.feed_monitor = FeedMonitor(self)
