"""Imported folders start the jobs that Control-M would. New Day is 07:00, and the 4th a Monday."""

from support.controlm import adds, export, folder, job, on, on_weekdays, tag, waits


def played(controlm, *jobs, until="06 07:00", fails=(), **attributes):
    found = controlm(export(folder(*jobs, **attributes)))
    assert found.doubts == ""
    return [each for each in found.play(until, fails) if each.endswith("05")]


def test_a_night_keeps_its_order_and_its_date_past_midnight(controlm):
    assert played(
        controlm,
        job("report", waits("load"), adds("load", sign="-"), TIMEFROM="0200"),
        job("load", waits("extract")),
        job("extract", TIMEFROM="2200"),
    ) == ["05 22:00 extract 05", "05 22:00 load 05", "06 02:00 report 05"]


def test_a_job_does_not_start_once_its_window_has_closed(controlm):
    jobs = job("late", TIMEFROM="2200"), job("day", waits("late"), TIMEFROM="0900", TIMETO="1700")
    assert played(controlm, *jobs) == ["05 22:00 late 05"]


def test_conditions_joined_by_or_and_added_on_a_failure(controlm):
    fell = tag("DOCOND", NAME="fell", ODATE="ODAT", SIGN="+")
    either = waits("main", AND_OR="O", OP="("), waits("spare", OP=")"), waits("rates")
    jobs = [
        job("main", on("NOTOK", fell), TIMEFROM="2000"),
        job("spare", waits("fell")),
        job("rates", TIMEFROM="2100"),
        job("post", *either),
    ]
    seen = played(controlm, *jobs, fails=["main"])
    assert seen == [
        "05 20:00 main 05",
        "05 20:00 spare 05",
        "05 21:00 rates 05",
        "05 21:00 post 05",
    ]


def test_a_job_for_a_failure_is_no_trouble_on_a_good_night(controlm, virtual):
    fell = tag("DOCOND", NAME="fell", ODATE="ODAT", SIGN="+")
    jobs = job("main", on("NOTOK", fell), TIMEFROM="2000"), job("spare", waits("fell"))
    assert played(controlm, *jobs, until="06 09:00") == ["05 20:00 main 05"]
    assert virtual.state(virtual.runs("spare")[0].id) == "skipped/unmet"


def test_a_day_waits_for_the_one_before(controlm):
    found = controlm(export(folder(on_weekdays("a", "2,4,5", waits("a", "PREV"), TIMEFROM="2000"))))
    assert found.play("09 00:00", fails=["07 20:00 a"]) == ["05 20:00 a 05", "07 20:00 a 07"]


def test_a_condition_of_a_job_that_is_not_ordered_counts_unless_the_folder_adjusts(controlm):
    jobs = on_weekdays("weekly", "5"), job("daily", waits("weekly"))
    every_day = tag("RULE_BASED_CALENDAR", NAME="ALL", DAYS="ALL")
    found = controlm(
        export(
            folder(*jobs, every_day, kind="SMART_FOLDER", ADJUST_COND="Y"),
            folder(job("strict", waits("weekly")), name="G"),
        )
    )
    seen = [each[9:] for each in found.play("08 08:00")]
    assert seen == ["daily 05", "daily 06", "daily 07", "weekly 08", "daily 08", "strict 08"]


def test_a_folder_waits_and_ends_as_a_whole(controlm):
    inner = job("one"), on_weekdays("friday", "5"), job("two", TIMEFROM="2300")
    found = controlm(
        export(
            folder(job("first", TIMEFROM="2000"), job("last", waits("done")), name="G"),
            folder(waits("first"), adds("done"), *inner, kind="SMART_FOLDER", DAYS="ALL"),
        )
    )
    seen = [each[3:-3] for each in found.play("06 00:00") if each.endswith("05")]
    assert seen == [
        "20:00 first",
        "20:00 F.start",
        "20:00 one",
        "23:00 two",
        "23:00 F.end",
        "23:00 last",
    ]


def test_cycles_keep_to_their_window_and_start_what_uses_their_condition(controlm):
    cyclic = {"CYCLIC": "1", "INTERVAL": "00002H"}
    assert [
        each[:-3]
        for each in played(
            controlm,
            job("poll", TIMEFROM="2200", TIMETO="0200", **cyclic),
            job("load", waits("poll"), adds("poll", sign="-"), **cyclic),
            job("poll2", TIMEFROM="2000", TIMETO="2100", **cyclic | {"INTERVAL": "60M"}),
            job("once", waits("poll2")),
        )
    ] == [
        *("05 20:00 poll2", "05 20:00 once", "05 21:00 poll2"),
        *(
            f"{time} {name}"
            for time in ("05 22:00", "06 00:00", "06 02:00")
            for name in ("poll", "load")
        ),
    ]


def test_a_manual_folder_runs_only_when_it_is_started_or_forced(controlm, virtual):
    force = tag("DOFORCEJOB", TABLE_NAME="F", NAME="b", ODATE="ODAT")
    found = controlm(
        export(
            folder(job("c", waits("a")), job("a"), job("b"), FOLDER_ORDER_METHOD="Manual"),
            folder(job("night", on("NOTOK", force), TIMEFROM="2000"), name="G"),
        )
    )
    assert found.play("04 21:00", fails=["night"]) == ["04 20:00 night 04", "04 20:00 b 04"]
    virtual.start("F.start", date="2027-01-02")
    assert [run.job for run in virtual.drive()] in (["F.start", *"abc"], ["F.start", *"bac"])


def test_a_confirmation_comes_before_the_work(controlm, virtual):
    found = controlm(export(folder(job("pay", TIMEFROM="0900", CONFIRM="1"))))
    assert found.play("04 10:00") == []
    virtual.client.answer(virtual.runs("pay")[0].id, True)
    assert [run.job for run in virtual.drive()] == ["pay/run"]


def test_a_folder_does_not_end_while_one_of_its_jobs_waits_in_vain(controlm):
    found = controlm(
        export(
            folder(on_weekdays("friday", "5"), job("last", waits("done")), name="G"),
            folder(adds("done"), job("a", waits("friday")), kind="SMART_FOLDER"),
        )
    )
    assert [each for each in found.play("08 08:00") if "last" in each] == ["08 07:00 last 08"]
