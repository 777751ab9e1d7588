"""A small FHIR server, for what HAPI cannot act out: SMART, faults, old changes, quick exports."""

import json
import threading
import uuid
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet

PAGE = 3


class EhrServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/r4"
        self.versions = []  # (Type/id, version, time, resource or None), oldest first
        self.requests = []  # (method, path with query, time)
        self.transactions = []
        self.keys = None  # the client's JWK Set; with it, every call needs a token
        self.tokens = set()
        self.has_history = True
        # Given (method, path), it may give (status, headers, body) in place of the answer.
        self.interfere = lambda method, path: None
        self.polls = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def site(self, **fhir):
        return {"sources": {"ehr": {"fhir": {"url": self.url, **fhir}}}}

    def save(self, resource, days_ago=0):
        name = f"{resource['resourceType']}/{resource['id']}"
        version, at = self._next(name), datetime.now(UTC) - timedelta(days_ago)
        saved = resource | {"meta": {"versionId": str(version), "lastUpdated": at.isoformat()}}
        self.versions.append((name, version, at, saved))
        return saved

    def delete(self, name):
        self.versions.append((name, self._next(name), datetime.now(UTC), None))

    def current(self, kind=""):
        newest = {name: resource for name, _, _, resource in self.versions}
        return {n: r for n, r in newest.items() if r and n.startswith(f"{kind}/" if kind else "")}

    def answer(self, method, target, headers, body):
        path, _ = path_and_query(target)
        self.requests.append((method, target, datetime.now(UTC)))
        if path == ".well-known/smart-configuration":
            return 200, {}, {"token_endpoint": f"{self.url}/token"}
        if path == "token":
            return self.grant(dict(parse_qsl(body.decode())))
        if self.keys and headers.get("Authorization", "")[7:] not in self.tokens:
            return 401, {}, {}
        if instead := self.interfere(method, target):
            return instead
        return self.serve(method, target, headers, body)

    def serve(self, method, target, headers, body):
        path, query = path_and_query(target)
        if method != "GET":
            sent = json.loads(body)
            if not path:
                self.transactions.append((headers.get("Authorization"), sent))
                return 200, {}, {"resourceType": "Bundle", "type": "transaction-response"}
            return 201, {}, self.save({"id": uuid.uuid4().hex} | sent)
        if path.endswith("$export") or path.startswith("export"):
            return self._export(path, headers)
        kind, _, rest = path.partition("/")
        if rest == "_history":
            return self._history(kind, query) if self.has_history else (404, {}, {})
        if rest:
            known = any(name == path for name, *_ in self.versions)
            found = self.current().get(path)
            return (200, {}, found) if found else (410 if known else 404, {}, {})
        found = [{"resource": r} for r in self.current(kind).values() if _matches(r, query)]
        return self._page("searchset", path, query, found)

    def _next(self, name):
        return 1 + sum(held == name for held, *_ in self.versions)

    def grant(self, form):
        token = jwt.decode(
            form["client_assertion"], KeySet.import_key_set(self.keys), ["RS384", "ES384"]
        )
        claims, now = token.claims, datetime.now(UTC).timestamp()
        right = (
            claims["iss"] == claims["sub"] == "our-client" and claims["aud"] == f"{self.url}/token"
        )
        if not (right and now < claims["exp"] <= now + 300 and claims["jti"] and form["scope"]):
            return 400, {}, {"error": "invalid_client"}
        self.tokens.add(granted := uuid.uuid4().hex)
        return 200, {}, {"access_token": granted, "expires_in": 300}

    def _history(self, kind, query):
        entries = [
            {
                "request": {"method": "PUT" if resource else "DELETE", "url": name},
                "response": {"etag": f'W/"{version}"', "lastModified": at.isoformat()},
            }
            | ({"resource": resource} if resource else {})
            for name, version, at, resource in reversed(self.versions)
            if name.startswith(f"{kind}/") and at >= datetime.fromisoformat(query["_since"])
        ]
        return self._page("history", f"{kind}/_history", query, entries)

    def _page(self, kind, path, query, entries):
        start = int(query.get("_offset", 0))
        page = {"resourceType": "Bundle", "type": kind, "entry": entries[start : start + PAGE]}
        if start + PAGE < len(entries):
            more = f"{self.url}/{path}?{urlencode(query | {'_offset': start + PAGE})}"
            page["link"] = [{"relation": "next", "url": more}]
        return 200, {}, page

    def _export(self, path, headers):
        if path.endswith("$export"):
            assert headers["Prefer"] == "respond-async"
            return 202, {"Content-Location": f"{self.url}/export"}, b""
        if path != "export":
            return 200, {}, "\n".join(map(json.dumps, self.current(path[7:]).values())).encode()
        self.polls += 1
        if self.polls < 3:
            return 429 if self.polls == 1 else 202, {"Retry-After": "0"}, b""
        kinds = sorted({name.partition("/")[0] for name in self.current()})
        output = [{"type": kind, "url": f"{self.url}/export/{kind}"} for kind in kinds]
        return 200, {}, {"requiresAccessToken": True, "output": output}


def path_and_query(target):
    parts = urlsplit(target)
    return parts.path.removeprefix("/r4").strip("/"), dict(parse_qsl(parts.query))


def _matches(resource, query):
    numbers = [f"{i['system']}|{i['value']}" for i in resource.get("identifier", [])]
    changed = datetime.fromisoformat(resource["meta"]["lastUpdated"])
    tests = {
        "_id": lambda value: resource["id"] == value,
        "patient": lambda value: resource.get("subject") == {"reference": f"Patient/{value}"},
        "identifier": lambda value: value in numbers,
        "_lastUpdated": lambda value: changed > datetime.fromisoformat(value[2:]),
    }
    return all(tests[name](value) for name, value in query.items() if name in tests)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = self.server.answer(self.command, self.path, self.headers, sent)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass
