from tests.browser import app_test, widget
from tests.run.test_cycles import days_with, project


def test_an_editor_marks_an_alarm_as_expected(tmp_path):
    table = days_with("when d = '2026-03-09' then 300")
    sale = project(tmp_path, table, "[{id: n, kind: row_count, per_day: d, expect: usual}]")
    assert sale.run(as_of="2026-03-09").status == "fail"
    app = widget(app_test(tmp_path, "pipeline").toggle, "Mark an alarm as expected").set_value(True).run()
    assert widget(app.button, "Mark as expected").click().run().error  # it needs a reason
    widget(app.text_input, "Reason").input("A sale")
    assert widget(app.button, "Mark as expected").click().run().success
    assert sale.run(as_of="2026-03-09").status == "pass"
