"""Stand-ins for GitLab and GitHub on loopback, with the routes that the bot uses, as their API references give them.

The people are `maintainer`, who may write, `reporter`, who may only read, and `visitor`, who is no member.
"""

import re
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from urllib.parse import urlencode

import flask
from flask import abort, request
from werkzeug.serving import WSGIRequestHandler, make_server

from testkit.projects import GitFolder

PROJECT = "team/compiler"
USERS = {"bot": 1, "maintainer": 2, "reporter": 3, "visitor": 4}


@dataclass
class Request:
    number: int
    author: str
    branch: str
    owner: str  # Of the repository that holds the branch.
    target: str
    state: str = "open"
    updated_at: float = 0
    pushes: list = field(default_factory=list)  # Each commit, with its time.
    comments: list = field(default_factory=list)
    merged: list = field(default_factory=list)

    @property
    def head(self):
        return self.pushes[-1][0]


class _Quiet(WSGIRequestHandler):
    def log(self, *arguments):
        pass


class Loopback:
    """Serves an application on a port of its own, which it keeps when it is started again."""

    def __init__(self, app):
        self.app, self.port = app, 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        self._server = make_server("127.0.0.1", self.port, self.app, threaded=True, request_handler=_Quiet)
        self.port, self._thread = self._server.port, threading.Thread(target=self._server.serve_forever, args=[0.02])
        self.url = f"http://127.0.0.1:{self.port}"
        self._thread.start()

    def stop(self):
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()


class Chat(Loopback):
    """Takes the webhooks about regressions."""

    def __init__(self):
        super().__init__(flask.Flask("chat"))
        self.messages, self.is_down = [], False

        @self.app.post("/<secret>")
        def take(secret):
            if self.is_down:
                abort(503)
            self.messages.append(request.json)
            return ""


class StandIn(Loopback):
    token = "a-token-that-must-not-leak"
    page_size = 100

    def __init__(self, folder):
        super().__init__(flask.Flask(self.kind))
        self.git = GitFolder(folder)
        self.git.git("config", "receive.denyCurrentBranch", "ignore")
        self.remote, self.requests, self.statuses = str(folder), {}, []
        self.log, self.faults = [], []
        self._ids, self._now = count(2**32), int(time.time())
        self.app.before_request(self._before)
        self.app.after_request(self._after)
        self.app.register_error_handler(404, lambda _: ({"message": "Not Found"}, 404))
        self.add_routes()

    def once(self, pattern, action, *, afterwards=False):
        """Calls `action` at the next request that matches. What it returns, if anything, is the answer."""
        self.faults.append((pattern, action, afterwards))

    def _fault(self, afterwards):
        for fault in self.faults:
            if fault[2] == afterwards and re.search(fault[0], self.log[-1]):
                self.faults.remove(fault)
                return fault[1]()
        return None

    def _before(self):
        self.log.append(f"{request.method} {request.full_path}".removesuffix("?"))
        if request.headers.get("Authorization") not in (f"Bearer {self.token}", f"token {self.token}"):
            return {"message": f"Bad credentials: {request.headers.get('Authorization')}"}, 401
        return self._fault(False)

    def _after(self, response):
        return self.app.make_response(self._fault(True) or response)

    def tick(self, seconds=1):
        self._now += seconds
        return self._now

    def page(self, items, default_size):
        size = min(request.args.get("per_page", default_size, int), self.page_size)
        page = request.args.get("page", 1, int)
        address = self.url + request.environ["RAW_URI"].partition("?")[0]
        link = f'<{address}?{urlencode(request.args.to_dict() | {"page": page + 1})}>; rel="next"'
        return items[(page - 1) * size : page * size], {"Link": link} if page * size < len(items) else {}

    def find(self, number):
        return self.requests.get(number) or abort(404)

    def latest_first(self):
        return sorted(self.requests.values(), key=lambda each: (each.updated_at, each.number), reverse=True)

    @property
    def writes(self):
        return [line for line in self.log if not line.startswith("GET")]

    # What people do.

    def push_url(self, user):
        return self.remote

    def open(self, work, author, branch, *, owner=None, target="main"):
        number = len(self.requests) + 1
        owner = owner or ("team" if author == "maintainer" else author)
        self.requests[number] = Request(number, author, branch, owner, target)
        self.push(work, number)
        return number

    def push(self, work, number):
        work.git("push", "--quiet", "--force", self.remote, f"HEAD:{self.head_reference.format(number)}")
        self.requests[number].pushes.append((work.git("rev-parse", "HEAD"), self.tick()))
        self.requests[number].updated_at = self._now

    def say(self, author, number, body, **more):
        comment = {"id": next(self._ids), "author": author, "body": body, "at": self.tick(), **more}
        (own := self.find(number)).comments.append(comment)
        if self._now - own.updated_at > self.touch_interval:
            own.updated_at = self._now
        return comment

    def close(self, number):
        self.requests[number].state, self.requests[number].updated_at = "closed", self.tick()

    def reopen(self, number):
        self.requests[number].state, self.requests[number].updated_at = "open", self.tick()

    def merge(self, number):
        own = self.requests[number]
        own.merged = self.git.git("rev-list", f"main..{own.head}").split()
        self.git.git("update-ref", "refs/heads/main", own.head)
        own.state, own.updated_at = "merged", self.tick()

    def comments(self, number, author="bot"):
        return [each["body"] for each in self.requests[number].comments if each["author"] == author]

    def status(self, sha):
        latest = next((each for each in reversed(self.statuses) if each["sha"] == sha), None)
        return latest and self.states.get(latest["state"], latest["state"])


class GitHub(StandIn):
    kind, head_reference, touch_interval = "github", "refs/pull/{}/head", 0
    states = {}  # noqa: RUF012

    def rate_limit(self, seconds):
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + seconds + 1)}
        return {"message": "API rate limit exceeded for user ID 1."}, 403, headers

    def add_routes(self):
        app, repository = self.app, f"/api/v3/repos/{PROJECT}"

        def stamp(seconds):
            return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

        def user(name):
            return {"id": USERS.get(name, 99), "login": name}

        def branch(owner, name, sha):
            return {"ref": name, "sha": sha, "repo": {"full_name": f"{owner}/compiler", "owner": user(owner)}}

        def pull(own):
            return {
                "number": own.number,
                "html_url": f"{self.url}/{PROJECT}/pull/{own.number}",
                "user": user(own.author),
                "state": "open" if own.state == "open" else "closed",
                "head": branch(own.owner, own.branch, own.head),
                "base": branch("team", own.target, "0" * 40),
                "updated_at": stamp(own.updated_at),
                "merged_at": stamp(own.updated_at) if own.merged else None,
            }

        def comment(own):
            return {"id": own["id"], "user": user(own["author"]), "body": own["body"], "created_at": stamp(own["at"])}

        def body():
            if len(request.json["body"]) > 65_536:
                abort(flask.make_response({"message": "Validation Failed"}, 422))
            return request.json["body"]

        @app.get("/api/v3/user")
        def own_user():
            return user("bot")

        @app.get(f"{repository}/pulls")
        def pulls():
            is_by_update = (request.args.get("sort"), request.args.get("direction")) == ("updated", "desc")
            listed = self.latest_first() if is_by_update else reversed(self.requests.values())
            state = request.args.get("state", "open")
            return self.page([each for each in map(pull, listed) if state in ("all", each["state"])], 30)

        @app.get(f"{repository}/pulls/<int:number>")
        def one_pull(number):
            return pull(self.find(number))

        @app.get(f"{repository}/commits/<sha>/pulls")
        def pulls_of_commit(sha):
            return self.page([pull(each) for each in self.requests.values() if sha in each.merged], 30)

        @app.get(f"{repository}/collaborators/<name>/permission")
        def permission(name):
            level = "write" if name in ("bot", "maintainer") else "read" if name in USERS else abort(404)
            return {"permission": level, "role_name": level, "user": user(name)}

        @app.get("/api/v3/repos/<owner>/compiler/activity")
        def activity(owner):
            place = (owner, request.args["ref"].removeprefix("refs/heads/"))
            pushes = [
                push for each in self.requests.values() if (each.owner, each.branch) == place for push in each.pushes
            ]
            return self.page([{"after": sha, "timestamp": stamp(at)} for sha, at in reversed(pushes)], 30)

        @app.get(f"{repository}/issues/<int:number>/comments")
        def comments(number):
            return self.page([comment(each) for each in self.find(number).comments], 30)

        @app.post(f"{repository}/issues/<int:number>/comments")
        def add_comment(number):
            return comment(self.say("bot", number, body())), 201

        @app.patch(f"{repository}/issues/comments/<int:id_>")
        def edit_comment(id_):
            own = next(each for one in self.requests.values() for each in one.comments if each["id"] == id_)
            own["body"] = body()
            return comment(own)

        @app.post(f"{repository}/statuses/<sha>")
        def add_status(sha):
            if request.json["state"] not in ("error", "failure", "pending", "success"):
                return {"message": "Validation Failed"}, 422
            self.statuses.append({"id": next(self._ids), "sha": sha, **request.json})
            return self.statuses[-1], 201


class GitLab(StandIn):
    kind, head_reference, touch_interval = "gitlab", "refs/merge-requests/{}/head", 60
    states = {"running": "pending", "failed": "failure"}  # noqa: RUF012
    head_pipeline = None

    def rate_limit(self, seconds):
        return "Retry later", 429, {"Retry-After": str(seconds), "RateLimit-Remaining": "0"}

    def add_routes(self):
        app, project = self.app, f"/api/v4/projects/{PROJECT}"

        def stamp(seconds):
            return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")

        def user(name):
            return {"id": USERS[name], "username": name, "state": "active"}

        def merge_request(own):
            return {
                "id": 1000 + own.number,
                "iid": own.number,
                "project_id": 7,
                "source_project_id": 7 if own.owner == "team" else 8,
                "web_url": f"{self.url}/{PROJECT}/-/merge_requests/{own.number}",
                "author": user(own.author),
                "state": "opened" if own.state == "open" else own.state,
                "sha": own.head,
                "source_branch": own.branch,
                "target_branch": own.target,
                "updated_at": stamp(own.updated_at),
            }

        def note(own):
            fields = {"id": own["id"], "body": own["body"], "system": own.get("system", False)}
            return fields | {"author": user(own["author"]), "created_at": stamp(own["at"])}

        @app.get("/api/v4/user")
        def own_user():
            return user("bot") | {"web_url": f"{self.url}/bot"}

        @app.get(f"{project}/merge_requests")
        def merge_requests():
            listed = self.latest_first() if request.args.get("order_by") == "updated_at" else self.requests.values()
            state = request.args.get("state", "all")
            return self.page([each for each in map(merge_request, listed) if state in ("all", each["state"])], 20)

        @app.get(f"{project}/merge_requests/<int:number>")
        def one_merge_request(number):
            return merge_request(self.find(number)) | {"head_pipeline": self.head_pipeline}

        @app.get(f"{project}/merge_requests/<int:number>/versions")
        def versions(number):
            pushes = enumerate(self.find(number).pushes)
            listed = [{"id": id_, "head_commit_sha": sha, "created_at": stamp(at)} for id_, (sha, at) in pushes]
            return self.page(listed[::-1], 20)

        @app.get(f"{project}/repository/commits/<sha>/merge_requests")
        def merge_requests_of_commit(sha):
            return self.page([merge_request(each) for each in self.requests.values() if sha in each.merged], 20)

        @app.get(f"{project}/members/all/<int:id_>")
        def member(id_):
            name = next(name for name in USERS if USERS[name] == id_)
            return user(name) | {"access_level": {"bot": 30, "maintainer": 40, "reporter": 20}.get(name) or abort(404)}

        @app.get(f"{project}/merge_requests/<int:number>/notes")
        def notes(number):
            listed = [note(each) for each in self.find(number).comments]
            return self.page(listed if request.args.get("sort") == "asc" else listed[::-1], 20)

        @app.post(f"{project}/merge_requests/<int:number>/notes")
        def add_note(number):
            return note(self.say("bot", number, request.json["body"])), 201

        @app.put(f"{project}/merge_requests/<int:number>/notes/<int:id_>")
        def edit_note(number, id_):
            own = next(each for each in self.find(number).comments if each["id"] == id_)
            own["body"] = request.json["body"]
            return note(own)

        @app.get(f"{project}/repository/commits/<sha>/statuses")
        def statuses(sha):
            own = (each for each in self.statuses if (each["sha"], each["name"]) == (sha, request.args["name"]))
            return self.page(list({each["pipeline_id"]: each | {"status": each["state"]} for each in own}.values()), 20)

        @app.post(f"{project}/statuses/<sha>")
        def add_status(sha):
            status = {"id": next(self._ids), "sha": sha, "pipeline_id": 500} | request.json
            if status["state"] not in ("pending", "running", "success", "failed", "canceled", "skipped"):
                return {"error": "state does not have a valid value"}, 400
            if "ref" not in status:
                return {"message": "404 References for commit Not Found"}, 404
            if status["state"] == "running" and self.status(sha) == "pending":
                return {"message": "Cannot transition status via :run from :running"}, 400
            self.statuses.append(status)
            return status, 201
