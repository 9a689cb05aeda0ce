"""Checks written from the app."""

import shutil

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import dq_lib
from dq_lib.config.splice import put
from dq_lib.features.catalog import browse, changes, files
from dq_lib.model.check import Dataset
from dq_lib.model.errors import DqError
from tests.browser import app_test, widget, words
from tests.features.catalog.conftest import ORDERS

LABEL = "queries/orders.yml"


def opened(box, label=LABEL):
    return files.open_file(box.project, label)


def edit(box, check, label=LABEL, **settings):
    return changes.save(box.project, changes.edit_check(box.project, opened(box, label), check, settings))


def text(box, label=LABEL):
    return (box.root / label).read_text()


def test_only_the_changed_characters_differ(shop):
    edit(shop, "orders.amount.between", min="1.50", expect="", owner="Sales: EU")
    edit(shop, "orders.code.in_set", disabled="true", values=["007", "008"])
    assert text(shop) == ORDERS.replace("0.50, expect: failed <= 1_000", '1.50, owner: "Sales: EU"').replace(
        '"008"]\n', '"008"]\n        disabled: true\n'
    )
    assert [each.status for each in shop.project.run()] == ["disabled", "pass"]


def test_a_repeated_id_is_numbered_and_long_sql_keeps_its_lines(shop):
    for sql in ("amount > 15", "amount > 15\n  and id < 4"):
        changes.save(shop.project, changes.add_check(shop.project, opened(shop), {"kind": "expression", "sql": sql}))
    assert "      sql: |-\n        amount > 15\n          and id < 4\n" in text(shop) and text(shop).endswith(
        "\n\n# The end.\n"
    )
    assert [(each.id, each.failed) for each in shop.project.run()][2:] == [
        ("orders.expression", 1),
        ("orders.expression.2", 2),
    ]


def test_a_windows_file_stays_one(shop):
    path = shop.root / LABEL
    path.write_bytes(before := ORDERS.replace("\n", "\r\n").encode("utf-8-sig"))
    path.chmod(0o640)
    edit(shop, "orders.amount.between", min="2")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (before.replace(b"0.50", b"2"), 0o640)


@pytest.mark.parametrize(
    "header", ["", "/* id: r */\n", "-- Why /* not\n/*\nid: r  # ours\ndescription: >\n  Long.\n*/\n"]
)
def test_a_rule_is_disabled_in_its_header(shop, header):
    shop.write("queries/r.sql", f"{header}select true as passed from orders")
    edit(shop, "r", "queries/r.sql", disabled="true")
    assert shop.project.run("r")[0].status == "disabled"
    with pytest.raises(DqError, match="SQL comment"):
        edit(shop, "r", "queries/r.sql", name="*/ select 1 /*")


def test_a_rules_query_is_changed_and_its_comments_stay(shop):
    before = "-- Ours.\n/*\nid: r  # keep\n*/\n\n/* Small\n   ones. */\nselect amount > 15 as passed --\nfrom orders;\n"
    shop.write("queries/r.sql", before)
    file = opened(shop, "queries/r.sql")
    query = changes.written(shop.project, file, "r")[1]["query"].replace("15", "35")
    change = changes.edit_check(shop.project, file, "r", {"query": query, "owner": "Sales"})
    ((result, rows),) = changes.preview(shop.project, change)
    assert (result.failed, len(rows)) == (3, 3)
    changes.save(shop.project, change)
    assert text(shop, file.label) == before.replace("15", "35").replace("keep\n", "keep\nowner: Sales\n")
    with pytest.raises(DqError, match="changed after you opened it"):
        changes.save(shop.project, change)
    for bad, said in {"": "needs a query", "select id from orders": "passed", "from glob('*')": "own tables"}.items():
        with pytest.raises(DqError, match=said):
            edit(shop, "r", file.label, query=bad)


def test_a_comment_in_a_query_does_not_become_settings(shop):
    shop.write("queries/r.sql", "select false as passed from orders")
    edit(shop, "r", "queries/r.sql", query="/* disabled: true */ select id > 1 as passed from orders")
    assert shop.project.run("r")[0].failed == 1


def test_a_preview_stops_at_its_time_limit(shop):
    shop.write("dq.yml", "sources: {warehouse: data}\napp: {timeout: 1}")
    shop.write("data/n.csv", "n\n" + "\n".join(map(str, range(3000))))
    endless = "select max(a.n * b.n % (c.n * d.n + 1)) from n a, n b, n c, n d"
    entry = {"kind": "expression", "sql": f"id < ({endless})"}
    with pytest.raises(DqError, match="stopped after 1 s"):
        changes.preview(shop.project, changes.add_check(shop.project, opened(shop), entry))
    changes.save(shop.project, changes.add_check(shop.project, opened(shop), entry))  # slow is not wrong
    assert endless in text(shop)


@pytest.mark.parametrize("name", ["postgres", "mariadb"])
def test_on_a_server_a_preview_is_confined_and_cancelled(request, box, name):
    server = request.getfixturevalue(f"{name}_server")
    url = server.database()
    with server.connect(url.rsplit("/", 1)[1]) as connection:
        connection.cursor().execute("create table n (n int)")
        connection.cursor().execute(f"insert into n values {', '.join(f'({n})' for n in range(1000))}")
    for query, seconds, said in (
        ("select max(a.n + b.n + c.n + d.n) from n a, n b, n c, n d", 1, "stopped after 1 s"),
        ("select count(*) from information_schema.tables", 600, "own tables"),
    ):
        box.write("dq.yml", f"sources: {{warehouse: '{url}'}}\napp: {{timeout: {seconds}}}")
        file = files.new_file(box.project, "warehouse", "n")
        with pytest.raises(DqError, match=said):
            changes.preview(box.project, changes.add_check(box.project, file, {"kind": "sql", "query": query}))


def test_a_file_that_changed_meanwhile_is_not_overwritten(shop):
    shop.write("data/stock.csv", "n\n1\n")
    for file in (opened(shop), files.new_file(shop.project, "warehouse", "stock")):
        change = changes.add_check(shop.project, file, {"kind": "row_count"})
        shop.write(file.label, "# theirs\n" + ORDERS)
        with pytest.raises(DqError, match="changed after you opened it"):
            changes.save(shop.project, change)
        assert text(shop, file.label) == "# theirs\n" + ORDERS
    assert sorted(each.name for each in (shop.root / "queries").iterdir()) == ["orders.yml", "stock.yml"]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"kind": "mean", "column": "code"}, "not numbers"),
        ({"kind": "not_null", "column": "nope"}, "No column"),
        ({"kind": "row_count", "expect": "value > many"}, "Cannot read the condition"),
        ({"kind": "coverage", "dictionary": "dq.yml"}, "not in the app"),
    ],
)
def test_a_check_that_could_not_run_is_not_saved(shop, entry, said):
    with pytest.raises(DqError, match=said):
        changes.save(shop.project, changes.add_check(shop.project, opened(shop), entry))
    assert text(shop) == ORDERS


def test_nothing_is_written_outside_queries(shop, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "x.yml"
    outside.write_text(ORDERS)
    (shop.root / "queries/link.yml").symlink_to(outside)
    for label in ("dq.yml", "queries/../dq.yml", "queries/link.yml", str(outside), "queries/views/v.sql"):
        with pytest.raises(DqError, match="can be edited here"):
            opened(shop, label)
    assert files.new_file(shop.project, "warehouse", "../../x").label == "queries/x.yml"


def test_the_demo_writes_its_own_copy(shop):
    shop.write(".dq/demo/dq.yml", "sources: {warehouse: data}")
    demo = dq_lib.Project(shop.root, demo=True)
    changes.save(
        demo, changes.edit_check(demo, files.open_file(demo, LABEL), "orders.code.in_set", {"disabled": "true"})
    )
    assert text(shop) == ORDERS and demo.checks()[0].disabled


def test_a_change_does_not_spread_through_an_anchor():
    with pytest.raises(DqError, match="anchor"):
        put("checks:\n- &a {kind: x}\n- {<<: *a}\n", "f", ["checks", 0, "disabled"], "true")
    assert put("a: &a 1\nb: *a\n", "f", ["c"], "2") == "a: &a 1\nb: *a\nc: 2\n"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.text(min_size=1) | st.text("a \n#:-'\"{},", min_size=1), st.integers(0, 1), st.sampled_from(["column", "name"])
)
def test_any_text_comes_back_as_typed(value, index, name):
    wanted = yaml.load(ORDERS, yaml.BaseLoader)
    wanted["checks"][index][name] = value
    changed = put(ORDERS, "f", ["checks", index, name], value)
    assert yaml.load(changed, yaml.BaseLoader) == wanted
    assert all(comment in changed for comment in ("# Orders", "# Sales", "# keep the zeros", "# The end."))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from(
        [
            "v:\n  # first\n  - a  # A\n  # between\n  - 'b'\n  - c  # C\nw: 1\n",
            "v:\n# first\n- a  # A\n# between\n-   'b'\n- c  # C",
            "v: [  # first\n  a,  # A\n  # between\n  'b', c  # C\n]\n",
            "v: [a  # A\n  # first\n  , 'b'  # between\n  , c,  # C\n]\n",
        ]
    ),
    st.lists(st.sampled_from(["a", "b", "c", "d", "e, f", "#"]), min_size=1, unique=True),
)
def test_a_list_keeps_its_comments(before, values):
    changed = put(before, "f", ["v"], values)
    assert yaml.load(changed, yaml.BaseLoader)["v"] == values
    assert "# first" in changed and "# between" in changed
    if [each for each in values if each in "abc"] == ["a", "b", "c"]:
        assert all(part in changed for part in ("# A", "'b'", "# C"))


def test_a_type_can_change_beside_a_check_that_was_broken_before(shop):
    shop.write(LABEL, "dataset: orders\nchecks: [{kind: not_null, column: nope}, {kind: not_null, column: id}]\n")
    change = changes.declare_columns(shop.project, opened(shop), {"id": ("text", None)})
    assert [result.id for result, _ in changes.preview(shop.project, change)] == [
        "orders.id.not_null",
        "orders.id.type",
    ]
    changes.save(shop.project, change)
    assert "id: text" in text(shop)


def test_a_folder_is_sampled_and_its_types_declared(box):
    box.write("data/hours/a.csv", "badge;day\n7;01/02/2026\n")
    box.write("data/hours/b[1].csv", "badge;day\n8;never\n")
    file = files.new_file(box.project, "warehouse", "hours")
    shape = browse.shape(box.project, Dataset("hours", "warehouse"))
    assert browse.sample(box.project, shape, shape.files[1])[0].values.tolist() == [["8", "never"]]
    change = changes.declare_columns(box.project, file, {"badge": ("text", None), "day": ("date", "dd/MM/yyyy")})
    assert [result.failed for result, _ in changes.preview(box.project, change)] == [0, 1]
    label = changes.save(box.project, change)
    changes.save(
        box.project,
        changes.declare_columns(box.project, opened(box, label), {"badge": (None, None), "day": ("text", None)}),
    )
    assert text(box, label) == "dataset: hours\nsource: warehouse\ncolumns:\n  day: {type: text}\n"


def test_the_page_previews_saves_and_notices_another_writer(shop):
    app = app_test(shop.root, "catalog")
    widget(app.selectbox, "Column").select("code").run()
    assert "Mean" not in widget(app.selectbox, "Metric").options
    widget(app.selectbox, "Column").select("amount").run()
    widget(app.selectbox, "Metric").select("mean").run()
    assert "needs a threshold" in words(widget(app.button, "Save").click().run())
    assert "[No threshold] **orders.amount.mean** The value is 25." in words(
        widget(app.button, "Preview").click().run()
    )
    widget(app.text_input, "Threshold").input("24.50")
    shop.write(LABEL, ORDERS + "# theirs\n")
    assert "changed after you opened it" in words(widget(app.button, "Save").click().run())
    widget(app.button, "Reload the file").click().run()
    assert "Saved queries/orders.yml" in words(widget(app.button, "Save").click().run())
    assert (
        text(shop)
        == ORDERS.replace("1_000}\n", "1_000}\n    - {kind: mean, column: amount, expect: value <= 24.50}\n")
        + "# theirs\n"
    )
    assert "this very check already" in words(widget(app.button, "Save").click().run())


def test_the_page_saves_a_column_type(shop):
    app = app_test(shop.root, "catalog")
    app.button_group[0].set_value("Sample and column types").run()
    assert app.dataframe[-1].value["code"].tolist() == ["007", "008", "009", "010"]
    widget(app.selectbox, "Type of day").select("date").run()
    widget(app.text_input, "Format of day, if it has one").input("dd/MM/yyyy")
    assert "1 of 3 failed" in words(widget(app.button, "Preview").click().run())
    widget(app.button, "Save").click().run()
    assert text(shop) == ORDERS.replace("1_000}\n", "1_000}\ncolumns:\n  day: {type: date, format: dd/MM/yyyy}\n")


def test_without_credentials_it_says_so_and_still_disables(shop):
    shutil.rmtree(shop.root / "data")
    shop.write("dq.yml", "sources: {warehouse: '${DQ_NOT_SET}'}")
    app = app_test(shop.root, "catalog")
    assert "no credentials" in words(app) and not app.error
    widget(app.button, "Disable").click().run()
    assert shop.project.checks()[0].disabled


def test_adding_a_value_keeps_the_blank_ones(shop):
    text = 'dataset: orders\nchecks:\n  - {id: c, kind: not_in_set, column: code, values: ["", " ", "x ", gone]}\n'
    shop.write("queries/orders.yml", text)
    app = app_test(shop.root, "catalog", check="c")
    widget(app.text_area, "Values").set_value("\n \nx \n tbd \n\n")
    widget(app.button, "Save").click().run()
    assert yaml.safe_load((shop.root / "queries/orders.yml").read_text())["checks"][0]["values"] == [
        "",
        " ",
        "x ",
        "tbd",
    ]
