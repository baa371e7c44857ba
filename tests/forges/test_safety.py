"""What a merge request's code can reach, and what the bot may repeat."""

from shaderdelta.service.bot.messages import Messages
from shaderdelta.service.bot.outcomes import Outcome
from shaderdelta.service.bot.posting import Poster
from shaderdelta.service.reviews import list_reviews, outline_of
from shaderdelta.support.credentials import NOTIFY_URL
from shaderdelta.tracker.patched_trees import PatchedTrees
from testkit.projects import TOY_COMPILER, command
from tests.forges.conftest import on
from tests.forges.stand_ins import Chat

MARKER = "licensed0text"


def compiler_with(old, new):
    assert old in TOY_COMPILER
    return {"compiler/__main__.py": TOY_COMPILER.replace(old, new)}


@on("GitHub")
def test_a_private_shader_reaches_no_comment_status_or_webhook(team, monkeypatch):
    team.configure(sandbox=False)  # Then even a compiler that does not start may have read a shader.
    forge, bot = team.forge, team.bot()
    team.project.write_shaders({"game/boss.ir": f"size=50 arm=1 {MARKER}=1"})
    start = "def measure(shader, knobs, verify):\n"
    quote = f'{start}    if len(shader) > 2:\n        return {{"status": "failed", "error": str(shader)}}\n'
    number = team.open("maintainer", compiler_with(start, quote))
    team.push(number, {"compiler/__main__.py": f"raise SystemExit('{MARKER}')"})
    bot.poll()
    bot.run_jobs()
    bot.tick()
    posted = [team.comment(number)]
    assert "game/boss.ir" in posted[0] and "the shader is private" in posted[0] and "does not build" in posted[0]
    assert forge.status(team.head) == "failure"

    team.push(number, compiler_with("unknown knob", MARKER))
    forge.say("maintainer", number, "/shaderdelta review --set fold.typo=1")
    bot.poll()
    posted.append(team.comment(number))
    assert "a flag was refused" in posted[1] and MARKER in str(bot.log)

    team.work.git("reset", "--quiet", "--hard", "HEAD^")
    forge.push(team.work, number)
    command("run", "main", "--jobs", 1)
    forge.merge(number)
    with Chat() as chat:
        monkeypatch.setenv(NOTIFY_URL, f"{chat.url}/hook")
        assert MARKER in command("watch", "--once", "--jobs", 1).stdout
    assert len(forge.comments(number)) == len(chat.messages) == 2
    assert MARKER not in str([posted, forge.comments(number), forge.statuses, chat.messages])


@on("GitLab")
def test_even_a_maintainers_commits_run_only_in_the_sandbox(team, tmp_path, monkeypatch):
    (outside := tmp_path / "outside").touch()
    number = team.open("maintainer", compiler_with("SAVING = 10", f"assert not os.path.exists('{outside}')"))
    team.project.git("fetch", "--quiet", team.work.folder, "HEAD:refs/heads/topic")  # On a branch, as one's own are.
    with monkeypatch.context() as patch:
        patch.setattr("shaderdelta.toolchains.sandbox.bubblewrap.system_program", lambda _: None)
        team.bot().poll()
    assert "Install bubblewrap" in team.comment(number) and team.forge.status(team.head) == "failure"

    def patch_when_asked():
        team.forge.say("maintainer", number, "/shaderdelta review")
        (bot := team.bot()).poll()
        return outline_of(list_reviews(bot.tracker)[0]).series.patches[0]

    patch = patch_when_asked()
    assert patch.problem is None and not PatchedTrees(team.project.tracker()).is_trusted(patch.revision)
    team.configure(sandbox=False)
    assert "AssertionError" in patch_when_asked().problem  # Only now does it find the file.


@on("GitHub")
def test_a_comment_fits_and_holds_no_mention_or_quick_action(team):
    number, poster = team.open("maintainer", {}), Poster(team.project.tracker())
    causes = ["@everyone " + "_" * 10_000] * 100
    outcomes = {f"--only={index}": Outcome("failure", "100 rules fired.", causes) for index in range(10)}
    text = Messages(None).review(poster.forge.merge_request(number), outcomes)
    poster.keep_comment(number, "review", f"/merge\n\r/close\n{text}")
    assert 60_000 < len(comment := team.comment(number)) <= 65_536
    assert "\n/" not in comment.replace("\r", "") and "\n- @everyone" not in comment
