"""Sign-in through nginx with HTTPS, against a real OpenID Connect server. `.ci/sign-in` installs both and runs this.

The nginx settings and the secrets are those of docs/sharing.md, with this test's names and ports.
"""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from dq_lib.features.ledger.reader import read_ledger
from tests.browser import PATIENCE, chromium, downloaded, pick, serve, settle, wait_for_port
from tests.features.app_server.test_sign_in import waive
from tests.servers import free_port
from tests.support import ROOT

NGINX = """
daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; client_body_temp_path temp; proxy_temp_path temp;
  ssl_certificate cert.pem; ssl_certificate_key key.pem;
  server {{ listen 127.0.0.1:{front} ssl; {location} }}
  server {{
    listen 127.0.0.1:{login} ssl;
    location / {{
      proxy_pass http://127.0.0.1:{provider};
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto https;
    }}
  }}
}}
"""
CERTIFICATE = (
    "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem -subj /CN=dq "
    "-addext subjectAltName=DNS:dq.localhost,IP:127.0.0.1"
)


def documented(language, place):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/sharing.md").read_text(), re.DOTALL)[place]


@contextmanager
def running(port, *command):
    with subprocess.Popen(list(map(str, command))) as process:
        try:
            assert wait_for_port(port, process)
            yield
        finally:
            process.terminate()


@pytest.fixture
def url(shop, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("nginx")
    front, login, provider, app = (free_port() for _ in range(4))
    url, issuer = f"https://dq.localhost:{front}", f"https://127.0.0.1:{login}"
    subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "cert.pem"))  # the app checks the provider's certificate
    location = documented("nginx", 0).replace("8501", str(app))
    (folder / "nginx.conf").write_text(NGINX.format(front=front, login=login, provider=provider, location=location))
    secrets = documented("toml", 0).replace("https://dq.example.com", url).replace("https://login.example.com", issuer)
    shop.write(".streamlit/secrets.toml", secrets.replace('id = "…"', 'id = "dq"').replace("…", "test"))
    shop.write("dq.yml", "sources: {warehouse: data}\napp: {viewers: [example.com], editors: [lead@example.com]}")
    shop.project.run()
    script = Path(__file__).with_name("oidc_server.cjs")
    with (
        running(provider, "node", script, issuer, provider, f"{url}/oauth2callback"),
        running(front, "nginx", "-p", folder, "-c", "nginx.conf"),
        serve(shop.root, port=app),
    ):
        yield url


def sign_in(page, email):
    page.get_by_role("button", name="Sign in").click()
    page.locator("[name=login]").fill(email)
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()


def test_a_link_survives_sign_in_and_sign_out_ends_every_tab(shop, url):
    link = f"{url}/failures?since=The+run+before"
    with chromium() as browser:
        context = browser.new_context(ignore_https_errors=True)
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.goto(link)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="Cancel").click()
        page.get_by_text("Sign-in did not finish").wait_for()

        sign_in(page, "lead@example.com")
        page.get_by_text("Waive records").click()
        assert page.url.startswith(link)
        waive(settle(page), "4", "An old code")
        assert len(downloaded(settle(page), page.get_by_role("button", name="Download CSV"))) == 2

        other = context.new_page()
        other.goto(link)
        other.get_by_text("Waive records").click()
        settle(other).get_by_label("Reason").fill("After signing out")
        pick(other, "Records", "3")
        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("button", name="Yes, sign me out").click()
        page.get_by_role("button", name="Sign in").wait_for()
        assert "did not finish" not in page.inner_text("body")
        other.get_by_test_id("stBaseButton-primaryFormSubmit").click()
        other.get_by_text("Sign in to see this app").wait_for()
        waived = [each for each in read_ledger(shop.project.store, "orders.code.in_set").records if each.waiver]
        assert [(each.key, each.waiver["author"]) for each in waived] == [("4", "lead@example.com")]

        sign_in(other, "analyst@example.com")
        other.get_by_role("heading", name="Records").wait_for()
        assert "viewer" in settle(other).inner_text("body") and "Waive records" not in other.inner_text("body")
