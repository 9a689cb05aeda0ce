"""The waiver form keeps what was typed, whatever lands in the history before its button is clicked."""

from datetime import timedelta

import pytest

from dq_lib.features.ledger.reader import read_ledger
from tests.app.story import TODAY, ago, rule, run, start
from tests.browser import app_test, widget, words


def waivers(box, check):
    return {each.key: each.waiver["reason"] for each in read_ledger(box.project.store, check).records if each.waiver}


def fill(app, key, last_day):
    widget(app.multiselect, "Records").set_value([key])
    widget(app.text_input, "Reason").input("Known")
    widget(app.text_input, "Last day").input(str(last_day))
    return widget(app.button, "Waive").click()


@pytest.mark.parametrize("days_ago", [2, 1], ids=["same day", "next day"])
def test_a_run_that_lands_mid_form_changes_nothing_that_was_typed(box, days_ago):
    run(start(box), 2, a=7, b=1)
    app, last_day = app_test(box.root, "failures"), TODAY + timedelta(3)
    click = fill(app, "4", last_day)
    run(box, days_ago, a=6, b=9)  # b now sorts first, and a has other records
    assert not click.run().exception
    assert (waivers(box, "a"), waivers(box, "b")) == ({"4": "Known"}, {})
    assert str(last_day) in app.success[0].value.replace("\\", "")
    assert (app.selectbox(key="choose_check").value, app.selectbox(key="choose_date").value) == ("a", str(ago(2)))
    assert ("The newest is" in words(app)) == (days_ago == 1)
    assert widget(app.multiselect, "Records").value == []


def test_a_last_day_in_the_past_is_refused(box):
    run(start(box), 1, a=7)
    assert fill(app_test(box.root, "failures"), "4", ago(9)).run().error
    assert waivers(box, "a") == {}


def test_two_checks_of_one_name_can_be_told_apart(box):
    rule(start(box), "b")
    path = box.root / "queries/b.sql"
    path.write_text(path.read_text().replace("Rule b", "Rule a"))
    run(box, 1, a=7, b=7)
    assert app_test(box.root, "failures").selectbox(key="choose_check").options == [
        "✗ Red · Rule a (a)",
        "✗ Red · Rule a (b)",
    ]
