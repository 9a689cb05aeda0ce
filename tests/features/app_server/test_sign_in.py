"""Sign-in, in Chromium, against a provider on loopback."""

from dq_lib.features.ledger.reader import read_ledger
from tests.browser import PATIENCE, chromium, downloaded, go, open_tab, pick, serve, settle
from tests.features.app_server.provider import provider
from tests.servers import free_port


def sign_in(page, email, lands_on, verified=True):
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Email").fill(email)
    page.get_by_label("Verified").set_checked(verified)
    page.get_by_role("button", name="Continue").click()
    page.wait_for_url(lands_on)
    page.get_by_role("button", name="Sign out").wait_for()
    return settle(page).inner_text("body")


def waive(page, key, reason):
    """Clicks the button once, while the list of records may still be open."""
    page.get_by_label("Reason").fill(reason)
    pick(page, "Records", key).get_by_test_id("stBaseButton-primaryFormSubmit").click()
    page.get_by_text("Waived 1 record").wait_for()


def test_strangers_viewers_and_editors(shop):
    shop.project.run()
    settings = "sources: {warehouse: data}\napp: {viewers: [example.com], editors: [%s@example.com]}"
    with provider() as metadata, chromium() as browser:
        port = free_port()  # after those two have taken theirs
        shop.write(
            ".streamlit/secrets.toml",
            f"""
            [auth]
            redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
            cookie_secret = "only for this test, and long enough for it"
            client_id = "dq"
            client_secret = "test"
            server_metadata_url = "{metadata}"
            """,
        )
        with serve(shop.root, port=port) as url:
            # Chromium takes any name under .localhost to loopback, as DNS rebinding would.
            page = browser.new_page()
            page.goto(f"http://rebound.localhost:{port}", timeout=PATIENCE * 1000)
            page.get_by_text("This app is not shared").wait_for(timeout=PATIENCE * 1000)
            assert "Overview" not in page.inner_text("body")
            page.close()

            shop.write("dq.yml", settings % "lead")
            context = browser.new_context()
            page = open_tab(context, f"{url}/failures?since=The+run+before")
            assert not {"Overview", "Failures", "orders", "found"} & set(page.inner_text("body").split())
            assert "did not finish" not in page.inner_text("body")
            page.get_by_role("button", name="Sign in").click()
            page.get_by_role("button", name="Cancel").click()
            page.get_by_text("Sign-in did not finish").wait_for()
            shown = sign_in(page, "lead@example.com", "**/failures?since=The+run+before", verified=False)
            assert "has not verified" in shown and "Overview" not in shown
            page.get_by_role("button", name="Sign out").click()

            shown = sign_in(page, "Analyst@Example.com", f"{url}/?*")
            assert "Money at risk" in shown and "Profile" not in shown
            assert "Only editors" in go(page, "Catalog").inner_text("body")
            assert "Waive records" not in go(page, "Failures").inner_text("body")
            asked = []
            page.on("request", lambda request: asked.append(request.url))
            for _ in range(2):
                rows = downloaded(settle(page), page.get_by_role("button", name="Download CSV"))
                assert sorted(row["id"] for row in rows) == ["3", "4"]
            assert not [each for each in asked if each.startswith(f"{url}/media/")]  # such a link would need no sign-in

            shop.write("dq.yml", settings % "analyst")
            page.reload()
            page.get_by_text("Waive records").wait_for()
            settle(page).get_by_text("Waive records").click()
            waive(page, "4", "An old code")
            waived = [each for each in read_ledger(shop.project.store, "orders.code.in_set").records if each.waiver]
            assert [(each.key, each.waiver["author"]) for each in waived] == [("4", "analyst@example.com")]

            other = open_tab(context, f"{url}/failures")
            other.get_by_text("Waive records").click()
            settle(other).get_by_label("Reason").fill("After signing out")
            pick(other, "Records", "3")
            page.get_by_role("button", name="Sign out").click()
            page.get_by_role("button", name="Sign in").wait_for()
            other.get_by_test_id("stBaseButton-primaryFormSubmit").click()
            other.get_by_text("Sign in to see this app").wait_for()
            assert "orders" not in settle(other).inner_text("body")
            assert read_ledger(shop.project.store, "orders.code.in_set").tally.waived == 1
            assert "Waive records" in sign_in(other, "analyst@example.com", "**/failures?check=*")
            page = other

            shop.write("dq.yml", "sources: {warehouse: data}\napp: {viewers: [other.example]}")
            page.get_by_test_id("stSidebarNav").get_by_role("link", name="Overview").click()
            page.get_by_text("has no access").wait_for()
            assert "Failures" not in settle(page).inner_text("body")
