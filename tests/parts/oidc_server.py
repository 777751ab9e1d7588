"""npm's oidc-provider, a certified OpenID Connect provider, with its default behaviour."""

import shutil

from tests.deploy.tools import ROOT
from tests.parts.servers import HERE, LocalServer

SECRET = "oidc-secret"


class LocalProvider(LocalServer):
    def __init__(self, redirect):
        super().__init__()
        modules = ROOT / "build/oidc/node_modules"
        assert modules.is_dir(), "oidc-provider is missing: run scripts/install-deploy-tools"
        (self.folder / "node_modules").symlink_to(modules)
        shutil.copy(HERE / "oidc/provider.js", self.folder / "provider.mjs")
        # To a browser this is another site than 127.0.0.1, as a hospital's provider may be.
        self.issuer = f"http://localhost:{self.port}"
        self.command = ["node", "provider.mjs", str(self.port), redirect]
