"""A hub always has someone who can manage it."""

import io

import pytest
from django.core.management import CommandError, call_command

from memories.models import User
from memories.store import profiles
from tests.support.hub import wait_for

RIGHTS = ("is_active", "is_staff", "is_superuser")
PASSWORD = "an invented pass phrase"


def step_down(client, user, right):
    client.force_login(user)
    form = {"username": user.username} | {name: "on" for name in RIGHTS if name != right}
    return client.post(f"/admin/memories/user/{user.pk}/change/", form)


@pytest.fixture
def run(settings, monkeypatch):
    # With a public address, `open` starts no hub.
    settings.PUBLIC_URLS = ["http://testserver"]

    def run_command(*arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(PASSWORD))
        call_command(*arguments, stdout=(output := io.StringIO()), stderr=io.StringIO())
        return output.getvalue().strip()

    return run_command


@pytest.mark.parametrize("right", RIGHTS)
def test_the_last_administrator_cannot_step_down_until_there_is_another(client, me, right):
    User.objects.create_superuser("gone", is_active=False)
    assert "only active administrator" in step_down(client, me.user, right).text
    assert User.objects.get(pk=me.user.pk).is_administrator
    assert client.post(f"/admin/memories/user/{me.user.pk}/delete/", {"post": "yes"}).status_code == 403

    successor = User.objects.create_superuser("successor")
    assert step_down(client, me.user, right).status_code == 302
    assert not User.objects.get(pk=me.user.pk).is_administrator
    assert "only active administrator" in step_down(client, successor, right).text


@pytest.mark.parametrize("name", ["local", "renamed"])
@pytest.mark.parametrize("right", RIGHTS)
def test_open_lets_a_locked_out_administrator_back_in(client, me, member, run, right, name):
    others = [member().user, User.objects.create_superuser("gone", is_active=False)]
    # Where ids are not handed out from 1 again, as in PostgreSQL's tests, only the name finds the account.
    User.objects.filter(pk=me.user.pk).update(**{right: False}, username=name if me.user.pk == 1 else "local")
    assert client.get(run("open", "--no-browser"), follow=True).request["PATH_INFO"] == "/p/default/"
    assert client.get("/admin/memories/user/").status_code == 200
    assert [user for user in User.objects.all() if user.is_administrator] == [me.user]
    assert User.objects.count() == 1 + len(others)


@pytest.mark.parametrize("right", RIGHTS)
def test_account_lets_them_back_in(client, me, run, right):
    User.objects.update(**{right: False})
    assert "again" in run("account", "local", "--password-stdin")
    client.post("/sign-in/", {"username": "local", "password": PASSWORD})
    assert client.get("/admin/memories/user/").status_code == 200


def test_a_deleted_administrators_profile_goes_to_the_new_one(client, me, run):
    profiles.configure(by=me, name="work")
    User.objects.all().delete()
    assert client.get(run("open", "--no-browser"), follow=True).request["PATH_INFO"] == "/p/work/"


def test_an_account_stays_deactivated_while_the_hub_has_an_administrator(me, run):
    User.objects.create_superuser("successor")
    User.objects.filter(pk=me.user.pk).update(is_active=False)
    run("open", "--no-browser")
    with pytest.raises(CommandError, match="local is deactivated"):
        run("open", "--no-browser", "--user", "local")
    assert not User.objects.get(pk=me.user.pk).is_active


def test_doctor_only_tells_and_serve_lets_them_back_in(make_hub):
    hub = make_hub()
    hub.python("User.objects.update(is_active=False)")
    for _ in range(2):
        assert "FAIL Administrator" in hub.attempt("doctor").stdout
    hub.start()
    wait_for(lambda: "local is one again" in hub.logs())
    assert "Administrator" not in hub.attempt("doctor").stdout
