"""Each recorded commit is linked to its nearest recorded first-parent ancestor, whatever the order of recording."""

import random
from itertools import pairwise

from sqlalchemy import select

from shaderdelta.tracker.commits import nearest_recorded, record_commits
from shaderdelta.tracker.storage.schema import Commit
from testkit.histories import add_commits


def links(tracker):
    with tracker.database.read() as session:
        commits = {commit.id: commit for commit in session.scalars(select(Commit))}
    return {each.sha: (commits[each.previous_id].sha, each.distance) for each in commits.values() if each.previous_id}


def test_any_order_on_two_long_branches(project, tracker):
    main = add_commits(project, [""] * 600)
    project.git("switch", "--quiet", "--create", "topic", main[300])
    lines = [main, main[:301] + add_commits(project, [""] * 300, name="topic")]
    chance, recorded = random.Random(0), set()
    for _ in range(12):
        new = chance.sample(chance.choice(lines), chance.choice([1, 1, 3]))
        recorded |= record_commits(tracker, new).keys()
        expected = {}
        for line in lines:
            places = [place for place, sha in enumerate(line) if sha in recorded]
            expected |= {line[new]: (line[old], new - old) for old, new in pairwise(places)}
        assert links(tracker) == expected
    assert [commit.sha for commit in nearest_recorded(tracker, [lines[1][-1]])] == [lines[1][places[-1]]]


def test_a_whole_clone_joins_up_what_shallow_ones_recorded(project, tracker):
    shas = add_commits(project, [""] * 4)
    for sha in shas[:3:2]:
        project.write({".git/shallow": sha})
        record_commits(tracker, [sha])
    assert links(tracker) == {}
    project.write({".git/shallow": None})
    record_commits(tracker, [shas[3]])
    assert links(tracker) == {shas[2]: (shas[0], 2), shas[3]: (shas[2], 1)}
