from tests.report.reporting import SAMPLES, Page, refunds, report
from tests.support import call, run, write
from tuireview.report.html import SCENARIO_BUDGET


def test_loads_nothing_and_links_only_to_itself(tmp_path):
    sides = refunds(tmp_path / "a.jsonl", 1, 1), refunds(tmp_path / "b.jsonl", 2, 2)
    source = report("html", *sides, sides[1]).stdout
    page = Page(source)
    ids = [f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs]
    links = {attrs["href"] for _, attrs in page.tags if "href" in attrs}
    assert sorted(links) == sorted(ids) != []
    assert not page.names & {"script", "link", "img", "iframe"}
    assert "url(" not in source
    assert "@import" not in source


def test_marks_the_words_that_changed():
    page, ids = Page(report("html", *SAMPLES).stdout), ("6120", "1234", "4209", "4200")
    ids += ("ROUND_HALF_UP", "ROUND_UP")
    assert set(page.within("mark")) == {"0", "1", "42.5", "425", "cracked", "damaged", *ids}
    assert "candidate · orion-mini · 8.4 s · 52,859 tok · $0.0430 · outcome 1" in page.within("th")


def test_shows_another_pair_of_samples_for_a_change_that_the_first_lacks(tmp_path):
    golden = write(tmp_path / "a.jsonl", run("s", call("pay", amount=1, to="x")))
    runs = run("s#1", call("pay", amount=2, to="x")), run("s#2", call("pay", amount=1, to="y"))
    page = Page(report("html", golden, write(tmp_path / "b.jsonl", *runs)).stdout)
    assert page.within("th") == ["baseline", "candidate 1 of 2", "baseline", "candidate 2 of 2"]


def test_a_big_suite_makes_a_bounded_page(tmp_path):
    def side(letter):
        runs = (run(f"s{n}", call("save", text=letter * 3000)) for n in range(600))
        return write(tmp_path / f"{letter}.jsonl", *runs)

    source = report("html", side("a"), side("b")).stdout
    assert SCENARIO_BUDGET < len(source) < 1.1 * SCENARIO_BUDGET
    assert "more scenarios with findings" in source


def test_a_long_run_is_cut_short(tmp_path):
    golden = write(tmp_path / "a.jsonl", run("s", call("pay")))
    reads = (call("get_page", number=n) for n in range(3000))
    source = report("html", golden, write(tmp_path / "b.jsonl", run("s", *reads))).stdout
    assert len(source) < 150_000
    assert "more lines, which the review shows" in source
