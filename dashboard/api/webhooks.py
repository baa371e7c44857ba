"""Takes the forge's webhooks, which carry a signature in place of a token."""

import flask
from werkzeug.exceptions import Forbidden

from ...service.bot.webhooks import receive_webhook
from ...service.projects import Project
from .models import Output
from .routing import read_body, route


class Receipt(Output):
    accepted: bool


@route("POST", "/webhook", None, 202)
def post_webhook(project: Project) -> Receipt:
    """Takes a signed webhook from the forge, so that the watcher looks at once."""
    if not receive_webhook(project, dict(flask.request.headers), read_body()):
        raise Forbidden("the webhook is not signed with the server's secret.")
    return Receipt(accepted=True)
