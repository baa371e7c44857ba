"""Reads pages and submits their forms, without a browser."""

import base64

import polars as pl

from shaderdelta.dashboard import urls
from shaderdelta.dashboard.app import PAGES
from shaderdelta.dashboard.framework.actions import Fields
from shaderdelta.reports.measurements import Measurements
from shaderdelta.tracker import imports
from testkit.waiting import wait_until

ACTIONS = {name: action for page in PAGES.values() for name, action in page.actions.items()}


def components_of(content):
    if isinstance(content, list | tuple):
        for each in content:
            yield from components_of(each)
    elif content is not None:
        yield content
        yield from components_of(getattr(content, "children", None))


def text_of(content):
    return " ".join(" ".join(part for part in components_of(content) if isinstance(part, str)).split())


def drawn_now(tracker, address):
    path, _, search = address.partition("?")
    return [PAGES[path].draw(name, tracker, urls.Query(search)) for name in PAGES[path].sections]


def drawn(tracker, address):
    """Returns a page once it waits for no pass trace, after executing the jobs that it starts."""

    def settled():
        page = drawn_now(tracker, address)
        return all(getattr(part, "className", "") != "notice waiting" for part in components_of(page)) and page

    if page := settled():
        return page
    with tracker.scheduler.executing():
        return wait_until(settled)


def files(**texts):
    """As the browser sends them."""
    return {name: base64.b64encode(text).decode() for name, text in texts.items()}


def perform(action, tracker, **fields):
    return ACTIONS[action].perform(tracker.for_remote_requests(), Fields(fields))


def side(**columns):
    return Measurements.from_frame(pl.DataFrame(columns))


def import_run(tracker, commit, target, measurements):
    return imports.import_run(tracker, tracker.resolve(commit), target, measurements)
