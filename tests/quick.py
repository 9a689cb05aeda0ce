"""`pytest --quick` leaves out the tests that start a server, a browser, a kernel, Spark or dbt, and the longest stories."""

import re

_SERVER = re.compile("postgres|mariadb|snowflake|fakesnow|moto|s3")
_SLOW = (
    *("docs/test_manual", "docs/scheduling/", "features/demo/", "model/test_result_truth", "faults/test_text"),
    *("app/test_browser", "app/test_clicks", "app/test_figures", "app/test_first_result"),
    *("config/dbt/test_oracle", "features/review/", "features/reports/", "features/profile/test_full_report"),
    *("engines/warehouse/test_spark", "engines/warehouse/test_syntax", "engines/warehouse/test_outages"),
    *("features/incremental/test_equals_full_scan", "features/gate/test_model", "features/ledger/test_ledger_model"),
    *("store/test_faults", "store/test_migration", "features/app_server/test_sign_in"),
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the slow tests.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if _is_slow(item)])
        items[:] = [item for item in items if not _is_slow(item)]


def _is_slow(item):
    # Some tests choose their server by a parameter.
    uses = " ".join([*item.fixturenames, item.name.partition("[")[2]])
    return item.nodeid.removeprefix("tests/").startswith(_SLOW) or bool(_SERVER.search(uses))
