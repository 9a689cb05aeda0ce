"""A small OpenID Connect provider on loopback. Its page asks for an address, and whether that is verified."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

FORM = """<form method=post><label>Email <input name=email></label>
<label><input type=checkbox name=verified checked> Verified</label><button>Continue</button>
<button name=cancel value=1>Cancel</button></form>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer, path = self.server.issuer, urlsplit(self.path).path
        if path == "/authorize":
            self.answer(FORM, {"Content-Type": "text/html"})
        elif path == "/keys":
            self.answer(json.dumps({"keys": [self.server.key.as_dict(private=False)]}))
        else:
            places = {
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
                "jwks_uri": "/keys",
                "issuer": "",
            }
            self.answer(json.dumps({name: issuer + place for name, place in places.items()}))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/token":
            token = jwt.encode({"alg": "RS256", "kid": "test"}, self.server.codes.pop(form["code"]), self.server.key)
            self.answer(json.dumps({"access_token": "unused", "token_type": "Bearer", "id_token": token}))
            return
        asked, now = dict(parse_qsl(urlsplit(self.path).query)), int(time.time())
        if "cancel" in form:
            self.answer("", {"Location": f"{asked['redirect_uri']}?error=access_denied&state={asked['state']}"}, 303)
            return
        self.server.codes[asked["nonce"]] = {
            **{
                "iss": self.server.issuer,
                "aud": asked["client_id"],
                "iat": now,
                "exp": now + 600,
                "nonce": asked["nonce"],
            },
            **{"sub": form["email"], "email": form["email"], "email_verified": "verified" in form},
        }
        back = urlencode({"code": asked["nonce"], "state": asked["state"]})
        self.answer("", {"Location": f"{asked['redirect_uri']}?{back}"}, 303)

    def answer(self, body, headers=None, status=200):
        self.send_response(status)
        for name, value in (headers or {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def provider():
    """Gives the address of its metadata."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.issuer, server.codes = f"http://127.0.0.1:{server.server_port}", {}
        server.key = RSAKey.generate_key(2048, {"kid": "test"})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{server.issuer}/.well-known/openid-configuration"
        finally:
            server.shutdown()
