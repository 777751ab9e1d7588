"""The numbers that somebody may look a patient up by, besides their record number."""

from urllib.parse import unquote

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Person

_MOST = 50


def other_identifiers(chart: Chart) -> list[str]:
    """Their other identifiers' values, and those of the records that were merged into theirs."""
    values = {
        unquote(reference.partition("|")[2])
        for person in chart.facts(Person)
        for reference in (person.subject, *person.aliases, *person.replaces)
    }
    return sorted(values - {"", chart.person and chart.person.record_number})[:_MOST]
