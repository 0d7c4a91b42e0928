"""A restore undoes no revocation, and no deletion in silence."""

import pytest

from tests.team.servers import write


@pytest.fixture
def fresh(deployment, deploy, home, request):
    """Makes an unused database of the deployment's kind."""

    def make(name):
        return deploy(request.getfixturevalue("cluster").new_database() if deployment.database else home / name)

    return make


def working(flex, deployment):
    return [row["name"] for row in flex.json("team", "token", "list", *deployment.flags) if not row["revoked_at"]]


def test_the_last_database_says_what_was_revoked_and_deleted_since(deployment, fresh, flex):
    tokens = deployment.token("alice"), deployment.token("bob")
    deployment.serve()
    alice = deployment.caller(tokens[0])
    alice.push(write("kept", "the zebra stays"), write("regretted", "the zebra goes"))
    alice.pull()
    flex("team", "backup", "team.gz", *deployment.flags)
    alice.push(write("regretted", None, counter=2))
    flex("team", "token", "revoke", "bob", *deployment.flags)
    deployment.token("carol")
    new = fresh("new.db")

    previous = ("--previous", deployment.database) if deployment.database else ()
    assert flex.json("team", "restore", "team.gz", *previous, *new.flags)["deleted_since"] == 1

    assert working(flex, new) == ["alice", "carol"]
    new.serve()
    assert new.caller(tokens[1]).http.get("/v1/member").status_code == 401
    again = new.caller(tokens[0])
    assert again.search("zebra") == ["kept"]
    # A machine that last pulled before the deletion still hears of it.
    (record,) = again.http.get("/v1/pull", params={"cursor": alice.cursor}).json()["records"]
    assert record["id"] == "regretted" and record["versions"][0]["deleted"]


def test_without_the_last_database_no_token_works_and_the_operator_is_told(deployment, fresh, flex, machine, home):
    deployment.token("bob")
    flex("team", "backup", "team.gz", *deployment.flags)
    flex("team", "token", "revoke", "bob", *deployment.flags)
    new = fresh("new.db")

    said = machine("elsewhere")("team", "restore", home / "team.gz", *new.flags).stderr

    assert working(flex, new) == []
    assert "No token works" in said and "deleted" in said


def test_a_database_that_was_left_behind_is_not_believed(deploy, flex, home):
    old, second, third = deploy(), deploy(home / "second.db"), deploy(home / "third.db")
    old.token("bob")
    flex("team", "backup", "first.gz")
    flex("team", "restore", "first.gz", *second.flags)
    assert working(flex, second) == ["bob"]
    flex("team", "token", "revoke", "bob", *second.flags)
    flex("team", "backup", "second.gz", *second.flags)

    stale = ("--previous", home / ".flex/team-server/server.db")
    assert "older than the backup" in flex("team", "restore", "second.gz", *stale, *third.flags, code=1).stderr
    flex("team", "restore", "first.gz", *third.flags)

    assert working(flex, third) == []
