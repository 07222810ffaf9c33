from support.files import put, taken, watch


def test_the_pages_show_a_schedule_of_files_and_its_problem(api, admin):
    site = api.site
    watch(site, others="report: {after: [take], run: x}")
    put(site, "in/caf\udce9.csv")
    taken(site, lambda run: 1)
    (site.folder / "in").rename(site.folder / "away")
    site.pass_time(8)
    for path in ("/schedules", "/jobs/take"):
        text = admin.page(path).text
        assert "each file" in text and "there is no folder" in text
    assert "there is no folder" in admin.page("/").text
    for path in ("/runs", "/runs/1"):
        assert "take" in admin.page(path).text
    assert "report" in admin.page("/plan").text
