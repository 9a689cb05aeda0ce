"""Gives the checks that stand for dbt's tests the verdict that dbt would give."""

from dataclasses import replace

from dq_lib.checks.table import Table
from dq_lib.model.check import Check
from dq_lib.model.dbt import ROW_COUNT, DbtTest, Freshness, Predicate, Repeats, ReturnedRows, unless
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.result import Numbers, counts
from dq_lib.run.plan.job import Job


def fit_to_query(check: Check, table: Table) -> Check:
    """Fits a test that runs its own query to that query's columns. It shows them all, and keeps a key among them."""
    if not (check.dbt and isinstance(check.dbt.shape, ReturnedRows)):
        return check
    returned = {name.casefold() for name in table.columns}
    key = check.key if returned.issuperset(map(str.casefold, check.key)) else ()
    whole = returned.issuperset(map(str.casefold, check.show))
    return replace(
        check,
        key=key,
        impact=check.impact if (check.impact or "").casefold() in returned else None,
        show=(check.show if whole else ()) or tuple(table.columns),
        link=check.link if whole and key == check.key else None,
    )


def fallback_check(check: Check) -> Check | None:
    """Returns what to try after an error: the rows of the test's own query, and after that only dbt's count of them."""
    test = check.dbt
    if check.error or not test or test.shape is None or isinstance(test.shape, Freshness):
        return None
    if isinstance(test.shape, ReturnedRows):
        check = replace(check, key=(), impact=None, show=(), link=None)
        shape, sql = None, test.verdict_sql
    else:
        shape, sql = ReturnedRows(), test.rows_sql
    dataset = replace(check.dataset, relation=None, sql=sql)
    return replace(check, kind="dbt", dataset=dataset, params={}, where=None, dbt=replace(test, shape=shape))


def apply_dbt_verdict(job: Job) -> None:
    """Adds dbt's count to a job's measurement, as its `value`, and gives the job dbt's status."""
    check, measurement = job.scope.check, job.measurement
    if not (test := check.dbt) or job.error or not measurement:
        return
    numbers = measurement.numbers
    if isinstance(test.shape, Freshness):
        warns, fails = (bool(each and not each.holds(numbers.value)) for each in (check.warn_unless, check.expect))
    else:
        count, warns, fails = _count(job, test, numbers.failed)
        if isinstance(test.shape, ReturnedRows) and not numbers.failed:
            numbers = counts(1, 0)  # a query that finds nothing has judged its data, so earlier records can close
        numbers = replace(numbers, value=count)
    job.status = "fail" if fails or (warns and test.warnings_fail) else "warn" if warns else "pass"
    message = _describe(check, test, numbers, fails, warns)
    job.measurement = replace(measurement, numbers=numbers, message=message)


def _count(job: Job, test: DbtTest, failed: int | None) -> tuple[int, bool, bool]:
    """Returns dbt's count, whether it warns and whether it fails. dbt's query is sent only if the scan cannot tell."""
    quiet, healthy = unless(test.warn_if), unless(test.error_if or ">= 0")
    if test.fail_calc == ROW_COUNT and quiet and healthy and (count := _known_count(job, test, failed)) is not None:
        count = count if test.limit is None else min(count, test.limit)
        return count, not quiet.holds(count), bool(test.error_if) and not healthy.holds(count)
    statement = job.scope.statement.copy()  # so that the fingerprint does not depend on whether this is sent
    found, warns, fails = statement.fetch(f"select * from {statement.subquery(test.verdict_sql)} dq_verdict")[0]
    try:
        if found == int(found):
            return int(found), bool(warns), bool(fails)
    except (TypeError, ValueError, OverflowError):
        pass
    raise DqError(f"`fail_calc` gives {'NULL' if found is None else found}, and dbt needs a whole number. Correct it.")


def _known_count(job: Job, test: DbtTest, failed: int | None) -> int | None:
    if not failed:
        return failed
    if isinstance(test.shape, Repeats):
        staged = job.staged.get(job.lookups[0].alias)
        return int(job.scope.engine.fetch(f"select count(*) from {staged}")[0][0]) if staged else job.repeated
    return None if isinstance(test.shape, Predicate) and not test.shape.counts_rows else failed


def _describe(check: Check, test: DbtTest, numbers: Numbers, fails: bool, warns: bool) -> str:
    condition = check.expect if fails else check.warn_unless if warns else None
    if isinstance(test.shape, ReturnedRows):
        found = f"Its query returns {plural(numbers.failed or 0, 'row')}."
    elif numbers.processed == 0:
        found = "No record was processed, which dbt accepts." if not (fails or warns) else "No record was processed."
    else:
        found = numbers.describe_miss(str(condition)) if condition else f"{numbers.describe()}."
    if isinstance(test.shape, Freshness) or not (fails or warns):
        return found
    if not condition:
        rule = f"fails if {test.error_if}" if fails else f"warns if {test.warn_if}"
        return f"{found} dbt counts {numbers.value:,}, and {rule}."
    return found if numbers.failed in (None, numbers.value) else f"{found} dbt counts {numbers.value:,}."
