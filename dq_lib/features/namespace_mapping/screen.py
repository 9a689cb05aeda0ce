"""Draws the records that have no namespace, the money that they carry, and their known causes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import altair as alt
import pandas as pd

from dq_lib.config.incidents import Incident, affecting, read_incidents
from dq_lib.features.ledger.screen import describe_check
from dq_lib.features.namespace_mapping.figures import (
    Amount,
    Attribution,
    Figure,
    Namespace,
    amount_of,
    attribute,
    read_namespace,
)
from dq_lib.features.namespace_mapping.settings import Labels, NamespacePage, read_page
from dq_lib.features.status import has_result, run_points
from dq_lib.features.status.screen import (
    MAX_RECORDS,
    draw_header,
    draw_records,
    not_run_text,
    records_formats,
    records_frame,
    records_table,
    text_frame,
)
from dq_lib.model import display
from dq_lib.model.errors import DqError
from dq_lib.model.result import Result
from dq_lib.ui.canvas import LINK, Canvas
from dq_lib.ui.charts import BLUE, GREY, data, legend, names_axis, row_height, shaded, trend, trends
from dq_lib.ui.frames import typed_frame
from dq_lib.ui.parts import Headline, Point, tile
from dq_lib.ui.words import amount, exact, sentence_case, signed

UNKNOWN = "unknown"
NO_CAUSES = "No known cause is listed. Name them under `pages: namespace: causes:` in dq.yml."


def draw(canvas: Canvas, days: int = 84, records: int = MAX_RECORDS) -> None:
    """Draws the figures with `days` of history, the known causes, and at most so many `records`."""
    settings, store = canvas.project.settings, canvas.project.store
    if (mapping := canvas.load(read_namespace, store, settings, canvas.day)) is None:
        raise DqError("No namespace rule is stored up to this run. Name it under `pages: namespace:` and run it.")
    page, result = read_page(settings), mapping.result
    if not canvas.load(has_result, canvas.project, result.id):
        raise DqError(f"The check '{result.id}' was deleted. Name another under `pages: namespace:` in dq.yml.")
    labels, currency = page.labels, settings.currency(result)
    titles = {
        "missing_percent": f"Unmapped share of {labels.record}s",
        "missing": f"Unmapped {labels.record}s",
        "arr_percent": f"Unmapped share of {labels.total}",
        "arr": f"Unmapped {labels.money}",
    }
    draw_header(canvas, "Namespace mapping", [result], page.about)
    canvas.headline(headline(mapping, labels, currency))
    canvas.data("figures", lambda: figures_frame(mapping))
    canvas.data("causes", lambda: causes_frame(attribute(store, result, page.causes) if page.causes else None))
    canvas.data("records", lambda: records_frame(store.records(result)))

    canvas.section("trend")
    with canvas.heading_with_selector("Missing a namespace"):
        span = canvas.choose_days(days)
    if mapping.redefined:
        canvas.note("The rule's definition changed since the run of a week ago, so the two are not compared.")
    since = result.day - timedelta(span) if span else None
    history = canvas.load(store.results, [result.id], since=since, detail=False)
    incidents = affecting(canvas.load(read_incidents, settings)[0], result.id, result.dataset)
    for place, figure in canvas.grid(mapping.figures, border=True):
        with place:
            note = standard_text(figure, currency)
            made = tile(titles[figure.name], figure.value, figure.change, figure.unit, currency, note=note)
            canvas.figure(replace(made, value=exact(figure.value, figure.unit, currency)))
            canvas.plot(figure_trend, figure, history, currency, incidents)
    canvas.section("tiers")
    if mapping.tiers:
        canvas.heading(f"By {labels.segment}")
        canvas.text_table(tiers_table(mapping, labels, currency))
        for place, name in canvas.grid(("missing", "arr")):
            with place:
                series = {tier.name: _points(getattr(tier, name), history) for tier in mapping.tiers}
                canvas.heading(titles[name], level=3)
                canvas.plot(trends, series, "money" if name == "arr" else "count", currency, 220)
    canvas.section("causes")
    if result.failed:
        _draw_causes(canvas, page, result, currency, records)

    canvas.section("records")
    canvas.heading(f"Unmapped {labels.record}s, by {labels.money}")
    sentence, links = describe_check(canvas, result)
    canvas.say(sentence)
    for link in links:
        canvas.link(link)
    draw_records(canvas, result, records)


def _draw_causes(canvas: Canvas, page: NamespacePage, result: Result, currency: str, limit: int) -> None:
    labels = page.labels
    canvas.heading(f"Unmapped {labels.money} by known cause")
    if not page.causes:  # every record would otherwise be counted as unexplained
        canvas.note(NO_CAUSES)
        return
    found = canvas.load(attribute, canvas.project.store, result, page.causes)
    table = attribution_table(found, labels, currency)
    canvas.tabs(
        "causes", {"Chart": lambda: canvas.plot(cause_bars, found, currency), "Table": lambda: canvas.table(table)}
    )
    canvas.note(attribution_note(found, labels, currency))
    for cause, records in found.copyable.items():
        canvas.heading(f"Copy the namespace from the {cause.copy_from}")
        if not records:
            canvas.say(f"No {cause.copy_from} is known to hold a namespace that its {labels.record} lacks.")
            continue
        worth = display.money(amount_of(records).impact, currency)
        canvas.say(f"{display.plural(len(records), labels.record)}, worth {worth}, can be fixed at once.")
        fixes = records_table(result, records)
        own = [name for name in fixes if str(name).casefold() == cause.column.casefold()]
        columns = dict.fromkeys((*result.key, *own, result.impact_column, LINK))
        fixes = fixes[[name for name in columns if name in fixes]]
        canvas.table(fixes.head(MAX_RECORDS), limit, records_formats(result, fixes, currency))
        canvas.download(fixes, f"copy_from_{cause.copy_from}_{result.day}")


def headline(mapping: Namespace, labels: Labels, currency: str) -> Headline:
    result = mapping.result
    if not result.processed:
        return Headline(result.light, "The figures are unknown.", result.message)
    missed = [each for each in mapping.all_figures if each.met is False]
    light: str = "warn" if missed and result.light == "pass" else result.light
    rest = f"{display.plural(len(missed), 'standard')} not met." if missed else ""
    if mapping.stale:
        light, rest = light if light == "fail" else "not_run", f"{not_run_text(result)} {rest}".strip()
    if not result.failed:
        return Headline(light, f"All {result.processed:,} {labels.population} have a namespace.", rest)
    lead = f"{result.failed:,} of {result.processed:,} {labels.population} have no namespace."
    if result.impact is not None:
        carried = result.impact_text(lambda value: exact(value, "money", currency))
        lead += f" They carry {carried}, or {display.percent(result.impact_percent)} of {labels.total}."
    return Headline(light, lead, rest)


def standard_text(figure: Figure, currency: str) -> str:
    if figure.standard is None:
        return ""
    verdict = {True: "✓ Meets the standard of", False: "✗ Misses the standard of", None: "The standard is"}[figure.met]
    return f"{verdict} at most {amount(figure.standard, figure.unit, currency)}"


def _points(figure: Figure, history: Sequence[Result]) -> list[Point]:
    """Returns a figure's points, marked where the rule was recomputed or its definition changed."""
    runs = {point.day: point for point in run_points(history, "failed")}
    return [
        replace(runs[day], value=value, status=runs[day].status if value is None else None)
        for day, value in figure.trend
        if day in runs
    ]


def figure_trend(
    figure: Figure, history: Sequence[Result], currency: str, incidents: Sequence[Incident] = ()
) -> alt.LayerChart:
    standards = [] if figure.standard is None else [figure.standard]
    chart = trend(_points(figure, history), figure.unit, standards, currency, height=190)
    return shaded(chart, incidents, [result.day for result in history])


def tiers_table(mapping: Namespace, labels: Labels, currency: str) -> pd.DataFrame:
    def cells(figure: Figure, title: str) -> dict[str, str]:
        change = "" if figure.change is None else signed(figure.change, figure.unit, currency)
        value, standard = exact(figure.value, figure.unit, currency), standard_text(figure, currency)
        return {title: value, f"{title}, in a week": change, f"{title} standard": standard}

    segment, count, money = map(sentence_case, (labels.segment, f"{labels.record}s", labels.money))
    return text_frame([{segment: t.name} | cells(t.missing, count) | cells(t.arr, money) for t in mapping.tiers])


def figures_frame(mapping: Namespace) -> pd.DataFrame:
    """Returns a row for each figure of the whole, whose `tier` is missing, and for each figure of each tier."""
    found: list[tuple[str | None, Figure]] = [(None, each) for each in mapping.figures]
    found += [(tier.name, each) for tier in mapping.tiers for each in (tier.missing, tier.arr)]
    types = dict.fromkeys(("name", "title"), "object") | {"met": "boolean"}
    types |= dict.fromkeys(("value", "week_ago", "change", "standard"), "float64")
    rows = ({"tier": tier} | {name: getattr(each, name) for name in types} for tier, each in found)
    return typed_frame(rows, {"tier": "object"} | types)


def causes_frame(found: Attribution | None) -> pd.DataFrame:
    """Returns the rows of `attribution_table` as numbers. A cause that could not be checked has none."""
    rows = [
        {"cause": name, "records_once": once.records, "impact_once": once.impact} | (vars(total) if total else {})
        for name, total, once in (_attributed(found) if found else ())
    ]
    rows += [{"cause": name} for name in (found.unchecked if found else ())]
    counts = {"records": "Int64", "impact": "float64", "records_once": "Int64", "impact_once": "float64"}
    return typed_frame(rows, {"cause": "object"} | counts)


def _attributed(found: Attribution) -> list[tuple[str, Amount | None, Amount]]:
    """Returns each cause with all its records and with those that are counted under it alone, and then the rest."""
    rows: list[tuple[str, Amount | None, Amount]] = [(each.cause, each.total, each.alone) for each in found.shares]
    rows += [("Several causes", None, found.several), (_rest(found), None, found.unexplained)]
    return [*rows, ("Not stored", None, found.unlisted)] if found.unlisted.records else rows


def attribution_note(found: Attribution, labels: Labels, currency: str) -> str:
    def said(amount: Amount) -> str:
        return f"{display.plural(amount.records, labels.record)} ({display.money(amount.impact, currency)})"

    among = "the causes that could be checked" if found.unchecked else "any known cause"
    notes = [f"Unexplained by {among}: {said(found.unexplained)}."]
    if found.several.records:
        notes.append(f"With several causes, and so in several bars: {said(found.several)}.")
    if found.unlisted.records:
        notes.append(f"Not stored, and so not attributed: {said(found.unlisted)}.")
    if found.unchecked:
        notes.append(f"Unknown, and not ruled out, as the rule gives no data on them: {'; '.join(found.unchecked)}.")
    return " ".join(notes)


def attribution_table(found: Attribution, labels: Labels, currency: str) -> pd.DataFrame:
    """Returns a row for each cause and for the rest. Its last two columns add up to the whole."""

    def cells(amount: Amount | None) -> tuple[str, str]:
        return ("", "") if amount is None else (f"{amount.records:,}", display.money(amount.impact, currency))

    columns = ("Cause", f"{labels.record}s", labels.money, "Counted once", f"{labels.money} counted once")
    lines = [(name, *cells(total), *cells(once)) for name, total, once in _attributed(found)]
    unknown = [(name, UNKNOWN, UNKNOWN, "", "") for name in found.unchecked]
    return pd.DataFrame([*lines, *unknown], columns=list(map(sentence_case, columns)))


def _rest(found: Attribution) -> str:
    return "Unexplained, or an unknown cause" if found.unchecked else "Unexplained"


def cause_bars(attribution: Attribution, currency: str) -> alt.LayerChart:
    """Draws the money of each known cause, alone and shared with other causes, and the unexplained rest."""
    parts = ("Only this cause", "Also has another cause", "No cause found")
    bars = [(each.cause, parts[0], each.alone) for each in attribution.shares]
    bars += [(each.cause, parts[1], each.shared) for each in attribution.shares]
    bars.append((_rest(attribution), parts[2], attribution.unexplained))
    totals = {each.cause: each.total for each in attribution.shares} | {_rest(attribution): attribution.unexplained}
    rows = (
        {"cause": cause, "part": part, "place": parts.index(part), "value": amount.impact, "records": amount.records}
        for cause, part, amount in bars
    )
    ends = [
        {"cause": cause, "value": each.impact, "text": display.money(each.impact, currency)}
        for cause, each in totals.items()
    ]
    ends += [{"cause": cause, "value": 0, "text": UNKNOWN} for cause in attribution.unchecked]
    names = [*totals, *attribution.unchecked]
    widest = max(each.impact for each in totals.values())
    x = alt.X("value:Q", axis=None, scale=alt.Scale(domainMax=1.15 * widest or 1))
    y = alt.Y("cause:N", sort=names, axis=names_axis())
    colours = alt.Color("part:N", scale=alt.Scale(domain=parts, range=[BLUE, "#9dbeee", GREY]), legend=legend())
    tooltip = ["cause:N", "part:N", alt.Tooltip("value:Q", format=",.0f"), alt.Tooltip("records:Q", format=",")]
    stacked = alt.Chart(data(rows)).mark_bar().encode(x, y, colours, order="place:Q", tooltip=tooltip)
    labels = alt.Chart(data(ends)).mark_text(align="left", dx=4, color=GREY).encode(x, y, text="text:N")
    return alt.LayerChart(layer=[stacked, labels], height=alt.Step(4 + row_height(names)))
