"""What reaches the bot from outside: its settings, commands in comments, and webhooks."""

import base64
import hmac
import json
import sys

import pytest

from shaderdelta.dashboard.api import create_api
from shaderdelta.service.bot.commands import command_in, parse_command
from shaderdelta.service.reviews import list_reviews
from shaderdelta.support.credentials import FORGE_TOKEN, WEBHOOK_SECRET
from shaderdelta.support.errors import InputError
from shaderdelta.tracker.forges.signatures import is_signed
from testkit.projects import command, threshold
from tests.forges.conftest import on


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"kind": "svn"}, "in [forge]: 'kind' must be 'gitlab', 'github' or 'gitea'"),
        ({"url": "http://bot:secret@127.0.0.1"}, "with no user or password"),
        ({"project": "compiler"}, "owner/name"),
        ({"token": "secret"}, "unknown option 'token'"),
    ],
)
@on("GitLab")
def test_a_mistake_in_the_table_is_named(team, table, message):
    team.configure(table)
    error = team.watch(expect=2).stderr
    assert message in error and "secret" not in error


@on("GitLab")
def test_a_missing_token_or_library_is_named(team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "gitlab", None)
        patch.delitem(sys.modules, "shaderdelta.tracker.forges.gitlab", raising=False)
        assert "the extra [gitlab]" in team.watch(expect=2).stderr
    monkeypatch.setenv(FORGE_TOKEN, "")
    assert FORGE_TOKEN in team.watch(expect=2).stderr
    command("watch", "--once", "--no-bot", "--jobs", 1)
    assert team.forge.log == []


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        ("/shaderdelta", ""),
        ("Thanks!\r\n\r\n /ShaderDelta Review \r\nMore text.", ""),
        ("/shaderdelta review —only “my app/*” --set a.b=1 --target=x", "--target=x '--only=my app/*' --set=a.b=1"),
        ("Type /shaderdelta review", None),
        ("> /shaderdelta review", None),
        ("```\n/shaderdelta review\n```", None),
        ("<!--\n/shaderdelta review\n-->", None),
        ("/shaderdeltas review", None),
    ],
)
def test_a_command_is_a_line_of_its_own(body, arguments):
    text = command_in(body)
    assert (text if text is None else parse_command(text).arguments) == arguments


@pytest.mark.parametrize("text", ["merge", "review main", "review --only 'a", "review --set a", "review --help"])
def test_a_bad_command_is_an_error(text):
    with pytest.raises(InputError):
        parse_command(text)


def test_a_signed_webhook_starts_a_review_without_a_poll(team, monkeypatch):
    team.configure(private=True)
    bot, number = team.bot(), team.open("maintainer", threshold(4))
    client = create_api(team.project.tracker()).test_client()
    is_gitlab = team.forge.kind == "gitlab"
    about = {"object_attributes": {"iid": number}} if is_gitlab else {"pull_request": {"number": number}}

    def send(payload, secret):
        body = json.dumps(payload).encode()
        signature = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
        headers = {"X-Gitlab-Token": secret} if is_gitlab else {"X-Hub-Signature-256": signature}
        return client.post("/api/v1/webhook", data=body, headers=headers).status_code

    assert send(about, "") == 404
    monkeypatch.setenv(WEBHOOK_SECRET, "right")
    assert [send(about, "wrong"), send(about, ""), client.post("/api/v1/webhook").status_code] == [403] * 3
    assert not bot.take_events()
    bot.tick()
    assert team.forge.log == []

    assert [send(each, "right") for each in (about, about, {"issue": {"number": 99}})] == [202] * 3
    assert not bot.take_events()
    bot.tick()
    assert len(list_reviews(bot.tracker)) == 1 and bot.warnings == []
    assert send([{"ref": "refs/heads/main"}], "right") == 202 and bot.take_events()


def test_gitlabs_signing_token_covers_the_body():
    key = b"thirty-two bytes of secret key.."
    signature = base64.b64encode(hmac.digest(key, b"7.1700000000.{}", "sha256")).decode()
    headers = {"webhook-id": "7", "webhook-timestamp": "1700000000", "webhook-signature": f"v1,other v1,{signature}"}
    secret = f"whsec_{base64.b64encode(key).decode()}"
    assert is_signed("gitlab", secret, headers, b"{}") and not is_signed("gitlab", secret, headers, b"[]")
