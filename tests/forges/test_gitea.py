"""The whole path against a real Gitea. The watcher never polls after its start, so webhooks drive all of it."""

import os

from shaderdelta.dashboard.api import create_api
from shaderdelta.service.reviews import list_reviews
from shaderdelta.support.credentials import NOTIFY_URL, WEBHOOK_SECRET
from testkit.projects import started, threshold
from tests.forges.conftest import DASHBOARD
from tests.forges.real_gitea import Gitea, wait_for
from tests.forges.stand_ins import PROJECT, Chat, Loopback


def test_open_review_push_ask_merge_and_regression(make_team, monkeypatch, tmp_path):
    with Gitea() as gitea, Chat() as chat, (tmp_path / "log").open("w+") as log:
        team = make_team(gitea)
        tracker = team.project.tracker()
        monkeypatch.setenv(WEBHOOK_SECRET, "between the two")
        secrets = {"SHADERDELTA_FORGE_TOKEN": gitea.token, NOTIFY_URL: f"{chat.url}/hook"}

        def comment_with(number, text):
            wait_for(lambda: any(text in each for each in gitea.comments(number)))
            return team.comment(number)

        with (
            Loopback(create_api(tracker)) as server,
            started("watch", "--interval", 10**6, "--jobs", 1, env=os.environ | secrets, stdout=log, stderr=log),
        ):
            hook = {"url": f"{server.url}/api/v1/webhook", "content_type": "json", "secret": "between the two"}
            events = ["push", "pull_request"]
            gitea.api("team", "POST", f"/repos/{PROJECT}/hooks", type="gitea", config=hook, events=events, active=True)

            other, asked = team.open("visitor", threshold(3)), team.head
            gitea.say("visitor", other, "/shaderdelta review --only 'sky/*'")
            own = team.open("maintainer", threshold(4))
            comment = comment_with(own, "No rule fired")
            assert "990 -> 970" in comment and f"({DASHBOARD}/review?id=1)" in comment
            assert gitea.status(team.head) == "success"

            team.work.commit("Fold nothing", threshold(0))
            team.push(own, {"README": "Folding is off."}, "Say so")
            comment_with(own, f"`{team.head[:10]}`: **1 rule fired")
            assert gitea.status(team.head) == "failure"

            assert gitea.comments(other) == []
            gitea.say(
                "maintainer",
                other,
                "Let us see.\r\n/shaderdelta review --target gen9 --only 'water/*' --set fold.threshold=4",
            )
            comment = comment_with(other, "No rule fired")
            assert "gen9" in comment and "1400 -> 1360" in comment
            team.work.git("checkout", "--quiet", asked)
            team.push(other, {"NOTES": "One more thing."})
            comment_with(other, "has not been reviewed")
            assert gitea.status(asked) is None and gitea.status(team.head) is None
            assert [review.author for review in list_reviews(tracker)].count("visitor") == 1

            gitea.merge(own)
            wait_for(lambda: len(gitea.comments(own)) == 2 and chat.messages)
            assert "(Fold nothing), is open" in gitea.comments(own)[1].replace("\\", "")

        before = gitea.comments(own), gitea.comments(other)
        for name, value in secrets.items():
            monkeypatch.setenv(name, value)
        team.watch()
        assert (gitea.comments(own), gitea.comments(other)) == before
        assert len(chat.messages) == 1
        log.seek(0)
        assert "Traceback" not in (text := log.read()) and "has its comment" in text
        assert gitea.token not in text and gitea.token.encode() not in team.stored_bytes()
