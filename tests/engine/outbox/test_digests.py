"""A storm of messages becomes a few digests, which account for every one."""

from support.messages import deliver, deliver_for

NOTIFY = "notify: {to: 'json://ops'}\n"


def fail(site, job, times=1):
    """Gives the messages that are sent meanwhile."""
    site.client.submit_many(job, [{}] * times)
    site.settle()
    while runs := [each.run for each in site.runner.attempts if not each.is_of_outbox]:
        for run in runs:
            site.runner.end(run, 1)
        site.settle()
    return deliver(site)


def told(site):
    return sum(each.data.get("count", 1) for each in site.client.events(types="notification.sent"))


def test_a_storm_is_a_digest_and_other_news_goes_first(site):
    site.define(NOTIFY + "jobs: {feed: {run: x}, pay: {run: x}}")
    site.add_node(slots=50)
    assert len(fail(site, "feed", 200)) == 3
    assert [each.title for each in fail(site, "pay")] == ["Rota: pay for 2027-01-04 failed"]
    (digest,) = deliver_for(site, 10, step=5)
    assert digest.title == "Rota: feed failed, 197 times"
    assert "The first 20:" in digest.text and digest.text.count("rota why") == 20
    assert told(site) == 201
    cursor = int(digest.text.split("--after ")[1].partition("`")[0])
    assert len(list(site.client.events(cursor, types="run.finished", job="feed"))) == 197


def test_a_job_that_fails_every_minute_sends_ever_fewer_until_it_is_calm(site):
    site.define(NOTIFY + "jobs: {feed: {run: x}}")
    sent = []
    for _ in range(40):
        sent += fail(site, "feed") + deliver_for(site, 60, step=60)
    sent += deliver_for(site, 900, step=900)
    assert (len(sent), told(site)) == (8, 40)
    assert len(fail(site, "feed")) == 1


def test_a_storm_of_many_jobs_names_each_within_seconds(site):
    names = [f"job-{number:02}" for number in range(40)]
    site.define(NOTIFY + "jobs:\n" + "".join(f"  {name}: {{run: x}}\n" for name in names))
    sent = [each for name in names for each in fail(site, name)] + deliver_for(site, 5, step=5)
    assert len(sent) == 11
    assert [name for name in names if not any(name in each.text for each in sent)] == []


def test_other_news_of_the_same_job_is_not_behind_its_storm(site):
    site.define("jobs: {a: {run: x, notify: {to: 'json://ops', on: [failed, succeeded]}}}")
    for _ in range(5):
        site.end(site.start("a"))
        deliver(site)
    assert [each.title for each in fail(site, "a")] == ["Rota: a for 2027-01-04 failed"]


def test_questions_never_wait_with_the_repeats(site):
    site.define(NOTIFY + "jobs: {a: {steps: [{name: ok, ask: 'Go?'}]}}")
    site.client.submit_many("a", [{}] * 6)
    assert len(deliver(site)) == 6


def test_a_digest_that_is_being_sent_takes_no_more(site):
    site.define(NOTIFY + "jobs: {feed: {run: x}}")
    fail(site, "feed", 5)
    site.jump(10)
    assert len(site.runner.attempts) == 1
    assert [each.title for each in fail(site, "feed")] == ["Rota: feed failed, 2 times"]
    deliver_for(site, 60, step=60)
    assert told(site) == 6


def test_a_kill_by_hand_is_told_in_words(site):
    site.define(NOTIFY + "jobs: {feed: {run: x}}")
    site.client.kill(run := site.start("feed"))
    site.settle()
    if not site.client.get(run).ended:
        site.end(run, ending="killed")
    (message,) = deliver(site)
    assert "Someone killed it by hand." in message.text
