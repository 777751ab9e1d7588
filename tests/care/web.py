"""A signed-in visitor, and a hospital's identity provider and EHR for them to come from."""

import base64
import hashlib
import json
import re
import time
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from joserfc import jwt
from joserfc.jwk import ECKey

from footwatch_care.web.sessions import sign_in_link
from tests.stack import Listening


def today():
    return str(datetime.now(UTC).date())


class Visitor(httpx2.Client):
    def __init__(self, client, role=None):
        super().__init__(base_url=client.url, follow_redirects=True, timeout=60)
        self.nonce = ""
        if role:
            self.arrive(sign_in_link(client.context.settings, f"a {role}", [role]))

    def arrive(self, url):
        page = self.get(url)
        if match := re.search(r'name="nonce" value="([^"]+)"', page.text):
            self.nonce = match[1]
        return page

    def submit(self, path, files=None, **fields):
        return self.post(path, data={"nonce": self.nonce, **fields}, files=files)


class Hospital(Listening):
    """OpenID Connect and SMART authorisation that approve anyone, and a FHIR server that keeps
    the transactions it is sent."""

    def __init__(self):
        super().__init__(_Handler)
        self.key = ECKey.generate_key("P-384", {"kid": "one"})
        self.away, self.smart_names_issuer = False, True
        # A transaction that holds these bytes is refused.
        self.refuses = None
        self.claims, self.patient, self.asked, self.bundles = {}, None, {}, []

    def token(self, audience, key=None, **claims):
        now = int(time.time())
        usual = {"iss": self.url, "aud": audience, "sub": "u1", "iat": now, "exp": now + 300}
        payload = usual | {"jti": uuid.uuid4().hex} | claims
        return jwt.encode({"alg": "ES384", "kid": "one"}, payload, key or self.key, ["ES384"])

    def stored(self):
        resources = (entry["resource"] for bundle in self.bundles for entry in bundle["entry"])
        return list(
            {
                (resource["resourceType"], resource["id"]): resource for resource in resources
            }.values()
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hospital, address = self.server, urlsplit(self.path)
        if address.path == "/authorize":
            hospital.asked = asked = dict(parse_qsl(address.query))
            back = urlencode({"code": "granted", "state": asked["state"]})
            self.reply({}, 302, location=f"{asked['redirect_uri']}?{back}")
        elif address.path == "/keys":
            self.reply({"keys": [hospital.key.as_dict(private=False)]})
        elif ".well-known" in address.path:
            paths = {
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
                "jwks_uri": "/keys",
            }
            named = {"issuer": hospital.url} | {n: hospital.url + p for n, p in paths.items()}
            if "smart" in address.path and not hospital.smart_names_issuer:
                del named["issuer"], named["jwks_uri"]
            self.reply(named)
        else:
            self.reply({"resourceType": "Bundle", "type": "searchset"})

    def do_POST(self):
        hospital, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        if hospital.away:
            return self.reply({}, 503)
        if hospital.refuses and hospital.refuses in body:
            return self.reply({}, 422)
        if self.path != "/token":
            hospital.bundles.append(json.loads(body))
            return self.reply({"resourceType": "Bundle", "type": "transaction-response"})
        verifier = dict(parse_qsl(body.decode()))["code_verifier"].encode()
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier).digest()).decode().rstrip("=")
        if challenge != hospital.asked["code_challenge"]:
            return self.reply({"error": "invalid_grant"}, 400)
        claims = {"nonce": hospital.asked["nonce"]} | hospital.claims
        identity = hospital.token(hospital.asked["client_id"], **claims)
        granted = {"access_token": "a", "token_type": "Bearer", "patient": hospital.patient}
        return self.reply(granted | {"id_token": identity})

    def reply(self, document, status=200, **headers):
        body = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(body),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
