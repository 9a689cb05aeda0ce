from datetime import date
from itertools import groupby

import pytest
from click.testing import CliRunner

import dq_lib
from dq_lib.cli.setup import demo as command
from dq_lib.features.demo.builder import Demo
from dq_lib.features.init.command import init

LAST = date(2021, 3, 31)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The whole demo, in a blank project whose own source, store and check cannot work."""
    root = tmp_path_factory.mktemp("demo")
    init(root)
    (root / "dq.yml").write_text("sources: {real: '${NOT_SET}'}\nstore: ${NOT_SET}\n")
    (root / "queries/mine.sql").write_text("select true as passed from my_table")
    built = dq_lib.demo(root, as_of=f"{LAST}T09:00:00Z")
    assert (built.exit_code, built.warnings) == (0, ())
    assert [path.name for path in (root / ".dq").iterdir()] == ["demo"]
    return dq_lib.Project(root, demo=True)


@pytest.fixture
def short(tmp_path, monkeypatch):
    """The shipped project, whose demo has only its last day and no stories."""
    monkeypatch.setattr(Demo, "days", property(lambda demo: [demo.today]))
    for step in ("_set_up_stories", "_continue_stories"):
        monkeypatch.setattr(f"dq_lib.features.demo.command.{step}", lambda *_: None)
    init(tmp_path, "product-usage")
    return tmp_path


def phases(project, check):
    return [status for status, _ in groupby(each.status for each in project.store.results([check]))]


def test_twelve_weeks_with_an_incident_a_recovery_and_a_red_rule(story):
    ago = [(LAST - each.day).days for each in story.store.results(["7"])]
    assert ago == [84, 77, 70, 63, 56, 49, 42, 35, 28, 21, 14, 7, 6, 5, 4, 3, 2, 1, 0]
    assert phases(story, "1") == ["pass", "fail"]
    assert phases(story, "3") == ["pass", "warn", "pass"]
    assert phases(story, "subscription_schema") == ["no_data", "pass", "fail", "pass"]
    assert phases(story, "account_near_duplicates") == ["pass"]
    days = story.store.results(["ping_inserts"], latest=True)[0].segments
    assert "2021-03-13" in [each.by["day"] for each in days if each.status == "fail"]


def test_a_missed_billing_run_and_an_hours_outage(story):
    def alarms(check):
        return [each for each in story.store.results([check], latest=True)[0].segments if each.status == "fail"]

    missed = alarms("invoices_issued")[-1]
    assert missed.by == {"day": str(LAST.replace(month=3, day=1))}
    assert missed.value < missed.expected_low / 2
    last_week = [(each.by["hour"], each.value) for each in alarms("sign_ins") if each.by["hour"] > "2021-03-24"]
    assert last_week == [("2021-03-28T14:00:00Z", 0)]
    assert phases(story, "sign_ins") == ["pass", "fail", "pass"]


def test_a_drift_that_the_mean_misses(story):
    assert phases(story, "checkout_mean") == ["pass"]
    assert phases(story, "checkout_amounts") == ["pass", "fail"]
    assert "`channel = web` fell from 4" in story.store.results(["checkout_channels"], latest=True)[0].message


def test_ramps_carry_most_unmapped_arr_and_every_cause_is_there(story):
    result = story.store.results(["7"], latest=True)[0]
    records = story.store.records(result)
    assert sum(each.impact for each in records if each.shown["is_ramp"]) > result.impact / 2
    for cause in result.show:
        assert len({each.shown[cause] for each in records}) > 1, cause


def test_records_are_new_fixed_and_failing_again(story):
    history = story.store.results(["7"])
    first, week_ago, now = ({each.key for each in story.store.records(history[at])} for at in (0, -8, -1))
    assert now - week_ago - first and week_ago - now and (now & first) - week_ago


def test_coverage_has_200_metrics_and_some_strays(story):
    found = story.coverage()
    assert len(found.metrics) == 2 * 200
    assert found.unlisted and found.metrics[0].availability > 95 and found.metrics[-1].availability == 0


def test_it_is_seeded_and_replaces_itself_whatever_the_views_point_at(short):
    view = short / "queries/views/stg_license.sql"
    view.write_text(view.read_text().replace("from dim_license", "from my_schema.licences"))
    rule = next((short / "queries").glob("2_*.sql"))
    rule.write_text(rule.read_text().replace("pass_percent > 50", "failed = 0"))
    seen = []
    for _ in range(2):
        assert not dq_lib.demo(short, as_of=LAST).warnings
        store = dq_lib.Project(short, demo=True).store
        assert len(store.runs()) == 1
        seen.append([(each.id, each.status, each.failed, each.impact, each.value) for each in store.run()])
    assert seen[0] == seen[1]
    assert seen[0][1][:2] == ("2", "fail")


def test_an_interrupted_build_leaves_no_demo(short):
    def interrupt(done, total, label):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dq_lib.demo(short, progress=interrupt)
    with pytest.raises(dq_lib.DqError, match="no demo in this project"):
        dq_lib.Project(short, demo=True)


def test_the_command_opens_the_app_on_the_demo(short, monkeypatch):
    opened = []
    monkeypatch.setattr(dq_lib.Project, "app", lambda project: opened.append((project.root, project.settings.demo)))
    assert CliRunner().invoke(command, ["--project", str(short)]).exit_code == 0
    assert opened == [(short, True)]


def test_on_a_later_day_it_runs_as_of_its_end_without_checks_it_has_no_data_for(short):
    (short / "queries/fits.sql").write_text("select true as passed from dim_license")
    dq_lib.demo(short, as_of="2020-03-31T09:00:00Z")
    (short / "queries/mine.sql").write_text("select true as passed from my_table")
    (short / "queries/typo.sql").write_text("/*\nexpct: failed = 0\n*/\nselect true as passed from dim_license")
    project = dq_lib.Project(short, demo=True)
    run = project.run("7", "mine.sql", "fits.sql", "typo.sql")
    assert f"{run.as_of:%F %R}" == "2020-03-31 09:00"
    assert {each.id: each.status for each in run} == {"7": "warn", "fits": "pass", "mine": "disabled", "typo": "error"}
    assert "2020-03-31" in run.warnings[0] and "mine" in run.warnings[1]
    named = project.run("mine", as_of="2020-04-01")
    assert (named.as_of.date(), named.status) == (date(2020, 4, 1), "error")


def test_demo_given_as_text_means_what_it_says(short):
    assert not dq_lib.Project(short, "false").settings.demo
    with pytest.raises(dq_lib.DqError, match="no demo in this project"):
        dq_lib.Project(short, "true")
    with pytest.raises(dq_lib.DqError, match="true or false"):
        dq_lib.Project(short, "flase")
