"""Who gets in. Addresses other than loopback are only ever values here: nothing listens on them."""

import shutil

import pytest
from streamlit import config, net_util
from streamlit.testing.v1 import AppTest
from streamlit.web.server.server_util import is_url_from_allowed_origins

from dq_lib.features.app_server.sharing import Refused, Request, SignInFirst, Visitor, admit, read_sharing
from dq_lib.model.errors import DqError
from tests.browser import PATIENCE, words
from tests.support import ROOT

LISTED = "{viewers: [Example.com, kim@partner.example], editors: [Lead@example.com]}"
HERE = {"host": "localhost:8501", "origin": "http://localhost:8501"}


def sharing(box, section):
    box.write("dq.yml", f"sources: {{warehouse: data}}\napp: {section}\n")
    return read_sharing(box.root)


def signed_in(email, **claims):
    return {"is_logged_in": True, "email": email, "email_verified": True, **claims}


def whole_app(box, address, user=None, **params):
    app = AppTest.from_file(shutil.copy(ROOT / "app.py", box.root), default_timeout=PATIENCE)
    if user is not None:
        app.secrets["auth"], app.user = {"client_id": "dq"}, user
    app.query_params.update(params)
    before = config.get_option("server.address")
    config.set_option("server.address", address)
    try:
        app.run()
    finally:
        config.set_option("server.address", before)
    assert not app.exception
    return app


@pytest.mark.parametrize("address", ["127.0.0.1", "localhost", "::1"])
@pytest.mark.parametrize("section", ["{}", LISTED])
def test_on_loopback_it_just_works(box, address, section):
    assert admit(sharing(box, section), Request(address, HERE)) == Visitor(None, True)


@pytest.mark.parametrize("section", ["{}", "{proxy: false}", "{viewers: []}", LISTED])
@pytest.mark.parametrize(
    "asking",
    [
        *(
            Request(address, HERE)
            for address in (None, "", "0.0.0.0", "::", "192.0.2.7", "localhost.example", "unix://dq.sock")
        ),
        Request("127.0.0.1", HERE, peer="192.0.2.7"),
        Request("127.0.0.1", {"host": "rebound.example:8501", "origin": "http://rebound.example:8501"}),
        Request("127.0.0.1", {"host": "127.0.0.1.example"}),
        Request("127.0.0.1", HERE | {"origin": "https://other.example"}),
        Request("127.0.0.1", HERE | {"origin": "null"}),
        Request("127.0.0.1", HERE | {"x-forwarded-for": "192.0.2.7"}),
    ],
)
def test_anywhere_else_it_is_closed(box, section, asking):
    with pytest.raises(Refused):
        admit(sharing(box, section), asking)


@pytest.mark.parametrize(
    ("email", "editor"), [("LEAD@Example.COM", True), ("anyone@example.com", False), ("kim@partner.example", False)]
)
def test_listed_people_get_in(box, email, editor):
    assert admit(sharing(box, LISTED), Request(None, user=signed_in(email), can_sign_in=True)) == Visitor(
        email.lower(), editor
    )


@pytest.mark.parametrize(
    "user",
    [
        *map(signed_in, ["a@notexample.com", "a@example.com.test", "a@sub.example.com", "a@example.com@x.test", "a@x.test@example.com", "example.com", "@example.com", "a@example.com\n", "\u212aim@partner.example", "a@\u0435xample.com", "other@partner.example", None, ["a@example.com"]]),
        *(signed_in("lead@example.com", email_verified=said) for said in (False, "false", None, "")),
        {"is_logged_in": True, "email": "lead@example.com"},
    ],
)  # fmt: skip
def test_look_alikes_and_unverified_addresses_do_not(box, user):
    with pytest.raises(Refused, match=r"no access|not verified|no email"):
        admit(sharing(box, LISTED), Request(None, user=user, can_sign_in=True))


def test_a_silent_provider_can_be_trusted_but_not_against_its_word(box):
    rule = sharing(box, "{viewers: example.com, assume_verified: true}")
    assert admit(rule, Request(None, user={"is_logged_in": True, "email": "a@example.com"}, can_sign_in=True))
    with pytest.raises(Refused):
        admit(rule, Request(None, user=signed_in("a@example.com", email_verified=False), can_sign_in=True))
    with pytest.raises(SignInFirst):
        admit(rule, Request("127.0.0.1", HERE, user={"email": "a@example.com"}, can_sign_in=True))


def test_behind_a_proxy(box):
    named = {"host": "dq.example.com", "x-email": "lead@example.com"}
    rule = sharing(box, "{proxy: true, editors: lead@example.com}")
    assert admit(rule, Request(None, named)) == Visitor(None, False)
    assert admit(rule, Request(None, user={"email": "lead@example.com"})).editor
    with pytest.raises(Refused, match="hosts"):
        admit(rule, Request("127.0.0.1", named))
    rule = sharing(
        box,
        "{proxy: true, hosts: dq.example.com, user_header: X-Email, editors: lead@example.com, viewers: partner.example}",
    )
    assert admit(rule, Request("127.0.0.1", named)) == Visitor("lead@example.com", True)
    with pytest.raises(Refused, match="no access"):
        admit(rule, Request("127.0.0.1", {"host": "dq.example.com"}))


@pytest.mark.parametrize(
    "section",
    ["{proxy: maybe}", "{proxy: true, viewer: x}", "{viewers: ['*']}", "{viewers: [com]}", "yes", "{proxy: true"],
)
def test_a_broken_section_closes_the_app(shop, section):
    shop.write("dq.yml", f"app: {section}")
    with pytest.raises(DqError, match=r"dq\.yml:"):
        read_sharing(shop.root)
    outside = whole_app(shop, "0.0.0.0")
    assert "is closed" in words(outside) and "dq.yml" not in words(outside) and not outside.button


def test_the_whole_app_and_its_demo_obey_the_project(shop):
    shop.project.run()
    shop.write(".dq/demo/dq.yml", "sources: {warehouse: data}\napp: {proxy: true}")
    for params in ({}, {"demo": "1"}):
        app = whole_app(shop, "0.0.0.0", **params)
        assert "is not shared" in words(app) and len(words(app).splitlines()) == 2 and not app.sidebar.children
    sharing(shop, LISTED)
    assert [each.label for each in whole_app(shop, "0.0.0.0", {}).button] == ["Sign in"]
    assert "Money at risk" in words(whole_app(shop, "0.0.0.0", signed_in("a@example.com")))


def test_a_users_own_app_test_needs_no_address(shop):
    assert "No runs yet" in words(whole_app(shop, None))


def test_only_editors_have_the_profile_page_or_build_the_demo(shop):
    sharing(shop, LISTED)
    for email, editor in (("a@example.com", False), ("lead@example.com", True)):
        app = whole_app(shop, "0.0.0.0", signed_in(email))
        assert ("profile" in app.session_state["dq_pages"]) == editor
        assert ("Build the demo" in [each.label for each in app.button]) == editor


def test_each_action_refuses_a_viewer(shop, monkeypatch):
    from dq_lib.app import access, actions
    from dq_lib.app.canvas import AppCanvas

    sharing(shop, LISTED)
    monkeypatch.setattr(access, "request", lambda: Request(None, user=signed_in("a@example.com"), can_sign_in=True))
    project = shop.project
    for action, arguments in {
        actions.preview: (project, None),
        actions.save: (project, None),
        actions.sample: (AppCanvas(project, ""), None, "orders.csv"),
        actions.waive: (project, "orders.code.in_set", ["3"], "Known", None),
        actions.upload: (project, {}, (), {}),
        actions.start_run: (project,),
        actions.stop_run: (project,),
        actions.build_demo: (shop.root,),
    }.items():
        with pytest.raises(Refused, match="Only editors"):
            action(*arguments)


def test_dq_app_refuses_another_host_before_it_starts(box, monkeypatch):
    started = []
    monkeypatch.setattr("streamlit.web.cli.main", lambda arguments, **_: started.extend(arguments))
    with pytest.raises(DqError, match="not shared"):
        box.project.app(host="0.0.0.0")
    assert not started
    sharing(box, "{proxy: true}")
    box.project.app(host="0.0.0.0")
    assert [each for each in started if "server.address" in each] == ["--server.address=0.0.0.0"]


def test_a_call_from_another_site_makes_the_server_ask_nobody(box, monkeypatch):
    asked = []
    monkeypatch.setattr(net_util, "get_external_ip", lambda: asked.append("the web"))
    monkeypatch.setattr(net_util, "get_internal_ip", lambda: None)
    sharing(box, "{}")
    whole_app(box, "127.0.0.1")
    assert not is_url_from_allowed_origins("https://other.example") and not asked
