"""The bot on stand-ins for GitLab and GitHub."""

import pytest

from shaderdelta.service.reviews import list_reviews
from shaderdelta.service.tasks import cancel_unit, retry_unit, status_of
from shaderdelta.support.credentials import FORGE_TOKEN, NOTIFY_URL
from shaderdelta.tracker.history.branches import Line
from shaderdelta.tracker.queue.status import pending_runs
from testkit.projects import command, threshold
from tests.forges.conftest import DASHBOARD, on
from tests.forges.stand_ins import Chat


def test_a_review_and_its_regression_are_posted_once_across_restarts(team, monkeypatch, tmp_path):
    forge, environments = team.forge, tmp_path / "environments"
    team.project.git("config", "remote.origin.uploadpack", f"env >> {environments}; git-upload-pack")
    forge.page_size, start = 1, team.head
    number, head = team.open("maintainer", threshold(0), "Fold nothing"), team.head
    forge.say("visitor", number, "<!-- shaderdelta review toy -->\n\nThis is not the bot's.")
    team.open("visitor", threshold(3))
    team.open("maintainer", threshold(5), target="stable")
    logs = [team.watch()]
    comment = team.comment(number)
    assert "1 rule fired" in comment and "990 -> 1000" in comment
    assert f"({DASHBOARD}/review?id=1)" in comment and f"({DASHBOARD}/compare?before=1&after=2)" in comment
    assert forge.status(head) == "failure" and forge.statuses[-1]["target_url"] == f"{DASHBOARD}/review?id=1"
    (review,) = list_reviews(team.project.tracker())
    assert review.author == "maintainer" and review.merge_request_url.startswith(forge.url)

    def restart():
        (bot := team.bot()).runs_changed([Line("main", [start, head])], is_narrowed=True)
        bot.poll()
        assert bot.warnings == []

    forge.merge(number)
    with Chat() as chat:
        monkeypatch.setenv(NOTIFY_URL, f"{chat.url}/a-secret-path")
        chat.is_down = True
        logs.append(team.watch(expect=3))
        assert f"cannot send regression 1 to {NOTIFY_URL}" in logs[-1].stderr
        assert "brought in a regression" in forge.comments(number)[1] and "Fold nothing" in forge.comments(number)[1]
        chat.is_down, writes = False, forge.writes
        restart()
        restart()
        assert forge.writes == writes
        command("regressions", "accept", 1, "--note", "It is worth it.")
        restart()
    assert len(forge.comments(number)) == 2 and "is accepted" in forge.comments(number)[1]
    assert [(each["commit"], each["merge_request"]) for each in chat.messages] == [(head, review.merge_request_url)]
    for secret in (forge.token, "a-secret-path"):
        assert secret not in f"{logs}{environments.read_text()}" and secret.encode() not in team.stored_bytes()


@pytest.mark.parametrize(("team", "database_url"), [("GitLab", "postgresql"), ("GitHub", "sqlite")], indirect=True)
def test_others_are_reviewed_only_when_a_writer_asks_and_only_at_that_commit(team, database_url, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", database_url)
    forge, bot = team.forge, team.bot()

    def reviews_after_a_poll():
        bot.poll()
        return len(list_reviews(bot.tracker))

    number = team.open("visitor", threshold(4))
    for person in ("visitor", "reporter"):
        forge.say(person, number, "/shaderdelta review")
    forge.say("maintainer", number, "> /shaderdelta review\n\nNot yet.")
    assert reviews_after_a_poll() == 0 and forge.writes == []

    forge.say("maintainer", number, "/shaderdelta review")
    unseen = team.push(number, threshold(3))  # Before the bot has read the comment.
    assert reviews_after_a_poll() == 0
    assert "another commit" in team.comment(number) and f"/shaderdelta review {unseen}" in team.comment(number)

    forge.say("maintainer", number, "/shaderdelta review --tagret gen9")
    assert reviews_after_a_poll() == 0 and "cannot be read" in team.comment(number)
    forge.say("maintainer", number, "/shaderdelta review --set include=/etc")
    assert reviews_after_a_poll() == 0 and "looks like a path" in team.comment(number)

    forge.say("maintainer", number, "/shaderdelta review")
    assert reviews_after_a_poll() == 1
    assert "under way" in team.comment(number) and forge.status(unseen) == "pending"

    later = team.push(number, threshold(9))
    assert reviews_after_a_poll() == 1 and "has not been reviewed" in team.comment(number)
    assert pending_runs(bot.tracker) == [] and forge.status(later) is None
    assert forge.status(unseen) in ("error", "canceled")

    del forge.requests[number]  # As spam is.
    bot.poll()
    requests = len(forge.log)
    bot.poll()
    assert len(forge.log) == requests + 1 and bot.warnings == []


@on("GitHub")
def test_a_writer_does_not_vouch_for_a_branch_in_somebody_elses_fork(team):
    team.open("maintainer", threshold(4), owner="visitor")
    (bot := team.bot()).poll()
    assert list_reviews(bot.tracker) == []


@on("GitLab")
def test_a_push_or_a_close_cancels_the_work_and_a_retry_resumes_it(team):
    forge, bot = team.forge, team.bot()
    number, old = team.open("maintainer", threshold(4)), team.head
    bot.poll()
    team.work.git("reset", "--quiet", "--hard", "main")
    new = team.push(number, threshold(3))
    forge.head_pipeline = {"id": 77, "sha": new, "ref": "topic", "project_id": 7}
    bot.poll()
    second, first = list_reviews(bot.tracker)
    assert [status_of(bot.tracker, each).state for each in (first, second)] == ["cancelled", "pending"]
    assert [run.state for run in first.runs] == ["pending", "cancelled"]  # The base is still needed.
    assert (forge.status(old), forge.status(new)) == ("canceled", "pending")
    assert forge.statuses[-1]["pipeline_id"] == 77

    forge.close(number)
    bot.poll()
    assert pending_runs(bot.tracker) == [] and forge.comments(number) == [] and not bot.is_busy

    forge.reopen(number)
    bot.poll()
    cancel_unit(bot.tracker, second)
    bot.poll()
    assert "was cancelled" in team.comment(number) and forge.status(new) == "canceled"
    retry_unit(bot.tracker, list_reviews(bot.tracker)[0])
    bot.run_jobs()
    bot.tick()
    assert "990 -> 980" in team.comment(number) and forge.status(new) == "success" and bot.warnings == []


def test_it_waits_out_rate_limits_and_outages_and_posts_once(team, skip_ahead):
    forge, bot = team.forge, team.bot()
    number = team.open("maintainer", threshold(4))
    forge.say("maintainer", number, "/shaderdelta review")  # This gets an answer before any job has run.
    forge.once("GET", lambda: forge.rate_limit(600))
    bot.poll()
    skip_ahead(400)
    bot.poll()
    assert len(forge.log) == 1 and "rate limit" in bot.warnings[0]

    forge.stop()
    skip_ahead(300)
    bot.tick()
    assert "cannot reach" in bot.warnings[-1] and not bot.is_busy

    forge.start()
    forge.once("POST .*/statuses/", lambda: ({"message": "Forbidden"}, 403))
    forge.once("POST .*/(notes|comments)", lambda: ({"message": "Gateway Timeout"}, 504), afterwards=True)
    skip_ahead(1000)
    bot.tick()
    assert forge.faults == [] and len(forge.comments(number)) == 1 and forge.status(team.head) is None

    forge.once("POST .*/statuses/", lambda: ({"message": "Bad Gateway"}, 502), afterwards=True)
    skip_ahead(1000)
    bot.tick()
    (restarted := team.bot()).poll()
    assert forge.faults == [] and "under way" in team.comment(number) and forge.status(team.head) == "pending"
    requests = len(forge.log)
    restarted.tick()
    assert len(forge.log) == requests and restarted.warnings == []


def test_a_wrong_token_is_named_and_never_quoted(team, monkeypatch):
    monkeypatch.setenv(FORGE_TOKEN, "a-wrong-token")  # The stand-in quotes it in its answer.
    error = command("review", "--post", "--merge-request", 1, expect=3).stderr
    assert f"does not accept the token in {FORGE_TOKEN}" in error and "a-wrong-token" not in error


@pytest.mark.parametrize(
    ("team", "variable", "value"),
    [("GitLab", "CI_MERGE_REQUEST_IID", "1"), ("GitHub", "GITHUB_REF", "refs/pull/1/merge")],
    indirect=["team"],
)
def test_a_ci_job_posts_the_same_comment_and_status(team, monkeypatch, variable, value):
    forge, number, old = team.forge, team.open("visitor", threshold(4)), team.head
    assert "no open merge request is at" in command("review", "--post", expect=2).stderr
    monkeypatch.setenv(variable, value)
    forge.once("POST .*/(notes|comments)", lambda: forge.rate_limit(0), afterwards=True)
    monkeypatch.setattr("shaderdelta.service.bot.ci.sleep", (pauses := []).append)
    assert "Posted on" in command("review", "--post", "--jobs", 1).stderr and len(pauses) == 1
    assert "No rule fired" in team.comment(number) and forge.status(old) == "success"

    command("review", "--post", "--fail-on", "registers>0", expect=1)
    assert "1 rule fired" in team.comment(number) and forge.status(old) == "failure"

    team.push(number, threshold(3))  # The job of the earlier push ends last.
    assert "no comment" in command("review", f"main..{old}", "--post").stderr
    assert "1 rule fired" in team.comment(number)
