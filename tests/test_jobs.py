from datetime import timedelta

import pytest
from django.utils import timezone
from django_q.models import OrmQ
from filelock import FileLock

from memories import jobs, pruning
from memories.errors import Invalid, NotFound
from memories.models import Conversation, Job, Recall, Section


def count_attempts(job):
    jobs.report(job, 1, 1)
    return {"attempts": job.attempts}


def refuse(job):
    raise Invalid("The key sk-" + "0a1b2c3d" * 4 + " was refused.", code="AUTH")


def lose_the_job(job):
    Job.objects.filter(pk=job.pk).update(attempts=job.attempts + 1)
    jobs.report(job, 1, 1)


def abandon(job, attempts):
    Job.objects.filter(pk=job.pk).update(state="running", attempts=attempts, lease_until=timezone.now())


def test_a_job_delivered_twice_runs_once(me):
    job = jobs.start(count_attempts, by=me)
    jobs.run(job.pk)
    assert jobs.run_here(job).result == {"attempts": 1}


def test_a_failure_keeps_its_code_and_no_secret(me):
    job = jobs.run_here(jobs.create(refuse, by=me))
    assert (job.state, job.error_code, job.error) == ("failed", "AUTH", "The key [masked key] was refused.")


def test_a_dead_workers_job_is_offered_again_but_not_for_ever(me):
    once, always = (jobs.create(count_attempts, by=me, long=False) for _ in range(2))
    abandon(once, 1)
    abandon(always, jobs.ATTEMPTS)
    jobs.sweep()
    assert OrmQ.objects.count() == 2
    assert jobs.run_here(once).result == {"attempts": 2}
    assert jobs.run_here(always).error_code == "worker_died"


def test_a_worker_that_lost_its_lease_writes_no_result(me):
    job = jobs.create(lose_the_job, by=me)
    jobs.run(job.pk)
    job.refresh_from_db()
    assert (job.state, job.done) == ("running", 0)


def test_a_long_job_waits_for_another_but_a_short_one_does_not(me, settings):
    long, short = jobs.create(count_attempts, by=me), jobs.create(count_attempts, by=me, long=False)
    with FileLock(settings.HOME / "long-job.lock"):
        jobs.run(long.pk)
        jobs.run(short.pk)
    assert list(Job.objects.order_by("pk").values_list("state", flat=True)) == ["queued", "done"]


def test_only_its_member_cancels_a_job(me, member):
    job = jobs.create(count_attempts, by=me)
    with pytest.raises(NotFound):
        jobs.cancel(job, by=member())
    jobs.cancel(job, by=me)
    assert jobs.run_here(job).state == "cancelled"


def test_pruning_keeps_what_a_live_conversation_needs(agent, me):
    agent.save("Deploy with make ship", session="")
    for session in ("idle", "live"):
        agent.save(f"A rule from the {session} time", kind="global", source="user", session="")
        agent.section(session=session)
        assert agent.recalled("deploy with make", session=session)
    long_ago = timezone.now() - timedelta(days=91)
    Recall.objects.update(at=long_ago)
    Conversation.objects.filter(session="idle").update(active_at=long_ago)
    Job.objects.create(profile=me.profile, user=me.user, finished_at=long_ago)

    pruning.prune()

    assert [model.objects.count() for model in (Conversation, Section, Recall, Job)] == [1, 1, 1, 0]
    assert Recall.objects.get().trace == {}
    assert agent.recalled("deploy with make", session="live") == []
