"""A client of the application, with a token that may do everything."""

import uuid
from collections import namedtuple
from contextlib import ExitStack

from shaderdelta.dashboard.api import PREFIX, openapi_description
from shaderdelta.dashboard.app import create_app
from shaderdelta.tracker.tokens import Permission, create_token
from testkit.waiting import wait_until

Route = namedtuple("Route", "method path permission")
ROUTES = [
    Route(method.upper(), path.removeprefix(PREFIX), operation["security"] and operation["security"][-1]["token"][0])
    for path, operations in openapi_description()["paths"].items()
    for method, operation in operations.items()
]


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


class Service:
    def __init__(self, tracker, executes=True):
        self.tracker, self._executes, self._stack = tracker, executes, ExitStack()
        self.flask = create_app(tracker.for_remote_requests()).server
        self.client = self.flask.test_client(use_cookies=False)
        self.token_name = str(uuid.uuid4())
        self.secret = create_token(tracker, self.token_name, list(Permission))

    def __enter__(self):
        if self._executes:
            self._stack.enter_context(self.tracker.scheduler.serving())
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def token(self, *permissions):
        return create_token(self.tracker, str(uuid.uuid4()), permissions)

    def ask(self, method, path, status, **options):
        response = self.client.open(f"/api/v1{path}", method=method, **options)
        assert (response.status_code, response.mimetype) == (status, "application/json"), response.text
        return response.json

    def get(self, path, status=200):
        return self.ask("GET", path, status)

    def post(self, path, status, **options):
        return self.ask("POST", path, status, headers=bearer(self.secret), **options)

    def finished(self, path):
        wait_until(lambda: self.get(path)["state"] != "pending")
        return self.get(path)
