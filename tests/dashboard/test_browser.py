"""In Chromium, on rows whose every text is as awkward as we can make it."""

from urllib.parse import urlencode

import pytest
from selenium.webdriver.support.select import Select

from github_app.dashboard.site import SURVEYS
from ledger.work import Run
from tests.support.dashboard_rows import (
    add_attempt,
    add_change,
    add_everything,
    add_landed,
    add_line,
    add_run,
)

MARKUP = (
    '</pre></title>"><script>window.ran=1</script><img src=/planted onerror="window.ran=1">'
    "[a](/planted) ![a](/planted) \u202egnp.exe \x1b[31mred\x00 {{ 7*7 }}"
)
AWKWARD = MARKUP + "w" * 300
FAULTS = """
const faults = [], all = (selector) => [...document.querySelectorAll(selector)];
const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
  .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
  .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
const behind = (e) => {
  const colour = getComputedStyle(e).backgroundColor;
  return colour.endsWith(", 0)") ? behind(e.parentElement) : colour;
};
all("details").forEach((fold) => fold.open = true);
for (const e of all("body *")) {
  if (![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) continue;
  const [a, b] = [light(getComputedStyle(e).color), light(behind(e))];
  if (Math.max(a / b, b / a) < 4.5) faults.push(`faint: ${e.outerHTML.slice(0, 80)}`);
  if (e.getBoundingClientRect().right > innerWidth) faults.push(`cut: ${e.outerHTML.slice(0, 80)}`);
}
if (document.documentElement.scrollWidth > innerWidth) faults.push("scrolls sideways");
if (all("h1").length !== 1) faults.push("needs one h1");
const ids = all("[id]").map((e) => e.id);
if (new Set(ids).size < ids.length) faults.push("an id is used twice");
for (const e of all("a, button:not([hidden]), summary, progress, nav, [tabindex]")) {
  if (!e.ariaLabel && !e.textContent.trim()) faults.push(`unnamed: ${e.outerHTML.slice(0, 80)}`);
}
for (const e of all("input, select")) if (!e.labels.length) faults.push(`no label: ${e.name}`);
for (const e of all("svg")) if (!e.ariaHidden && !e.ariaLabel) faults.push("an unnamed plot");
return faults;
"""


@pytest.fixture
def work(board, awkward):
    board.serve_only(awkward)
    return awkward


@pytest.fixture(scope="module")
def awkward(board):
    repo = board.repo()
    base, head = repo.tip(), repo.commit({"<b>\u202e" + "w" * 200: AWKWARD})
    with board.store.write() as db:
        repo.paths = [*add_everything(db, repo.id, 10, AWKWARD), "/20/diff"]
        add_change(db, repo.id, 20, AWKWARD, parent=10, base=base, head=head)
        add_change(db, repo.id, 30, AWKWARD, state="landed")
        add_line(db, repo.id, "release/" + "w" * 80, 40, AWKWARD)
    typed = urlencode({"q": MARKUP[:45], "who": MARKUP, "on": MARKUP, "seed": MARKUP})
    repo.urls = [
        *(repo.url + path for path in repo.paths),
        *(board.url + path for path in SURVEYS),
        f"{board.url}/stuck?{typed}",
        f"{board.url}/trends?{urlencode({'from': MARKUP})}",
    ]
    repo.forms = [f"{board.url}/history?{typed}", f"{repo.url}/report?{typed}"]
    return repo


def test_signed_out_then_in_then_out_again(browser, work):
    browser.get(f"{work.url}/11")
    assert browser.text("h1") == "Sign in to see the work"

    browser.press("Sign in with GitHub")
    browser.press("developer")
    assert browser.current_url == f"{work.url}/11"
    assert browser.text("h1").endswith("#10")
    assert browser.execute_script("return document.cookie") == ""

    browser.press("Sign out")
    browser.get(f"{work.url}/11")
    assert browser.text("h1") == "Sign in to see the work"


def test_without_access_there_is_nothing_to_see(board, browser, work):
    browser.sign_in(work.url, "triager")
    refused = browser.text("body")
    browser.get(f"{board.url}/r/acme/absent")

    assert refused == browser.text("body")
    assert browser.text("h1") == "No such repository for you"
    browser.press("Your repositories")
    assert "Nothing to show." in browser.text()


def test_all_text_is_inert_and_nothing_loads_from_elsewhere(board, browser, work):
    browser.sign_in(work.url, "developer")
    browser.get_log("browser")

    for path in work.urls:
        browser.get(path)
        text = browser.execute_script("return document.documentElement.textContent")
        loaded = browser.execute_script("return performance.getEntriesByType('resource')")

        assert "<script>window.ran=1</script>" in text, path
        assert "⟨U+202E⟩gnp.exe" in text, path
        assert not set(browser.page_source) & set("\u202e\x1b\x00"), path
        assert not browser.all("body script, [src*=planted], [href*=planted]:not([href^='?'])"), (
            path
        )
        assert all(one["name"].startswith(board.url + "/") for one in loaded), path
    for path in work.forms:
        browser.get(path)
        typed = [field.get_attribute("value") for field in browser.all("input")]
        assert any(value.startswith(MARKUP[:45]) for value in typed), path
        assert not browser.all("body script, [src*=planted]"), path
    assert [one for one in browser.get_log("browser") if "400 (" not in one["message"]] == []


def test_the_browser_would_refuse_a_script_or_an_outside_image_that_got_in(board, browser, work):
    browser.sign_in(work.url, "developer")

    browser.execute_script(
        """
        window.refused = [];
        addEventListener("securitypolicyviolation", (e) => refused.push(e.effectiveDirective));
        const add = (tag, more) =>
          document.body.append(Object.assign(document.createElement(tag), more));
        add("script", {text: "window.ran = 1"});
        add("img", {src: arguments[0]});
        """,
        f"{board.github.url}/image.png",
    )

    browser.until(lambda: len(browser.execute_script("return refused")) == 2)
    assert set(browser.execute_script("return refused")) == {"script-src-elem", "img-src"}
    assert browser.execute_script("return window.ran") is None


@pytest.mark.parametrize(("width", "scheme"), [(320, "dark"), (1280, "light")])
def test_every_page_fits_and_can_be_read(board, browser, work, width, scheme):
    browser.look(width, scheme=scheme)
    browser.get(board.url)
    assert browser.execute_script(FAULTS) == []
    browser.sign_in(work.url, "developer")

    for url in [*work.urls, *work.forms]:
        browser.get(url)
        assert browser.execute_script(FAULTS) == [], url


def test_live_output_arrives_without_disturbing_the_reader(board, browser):
    repo = board.repo()
    with board.store.write() as db:
        change = add_change(db, repo.id, 10, state="building")
        add_attempt(db, change, 1)
        run = add_run(db, change, "first line", state="running")
    browser.sign_in(f"{repo.url}/10", "developer")
    browser.all("summary")[0].click()

    with board.store.write() as db:
        db.get(Run, run.id).live_output = "more\n" * 100 + MARKUP + "\nlast line"
        add_attempt(db, change, 2, "", state="build")

    browser.until(lambda: "last line" in browser.text(".terminal"))
    assert browser.texts(".timeline h3") == ["Attempt 2", "Attempt 1"]
    assert len(browser.all("details[open]")) == 1
    assert browser.switch_to.active_element.text == "Evidence"
    assert not browser.all("main script, main img")
    end_is_in_view = """const box = document.querySelector(".terminal");
        const bottom = (element) => element.getBoundingClientRect().bottom;
        return bottom(box.firstChild) <= bottom(box) + 1"""
    assert browser.execute_script(end_is_in_view)

    browser.delete_all_cookies()
    browser.until(lambda: browser.text("h1") == "Sign in to see the work")


def test_a_search_is_typed_filtered_and_kept_from_page_to_page(board, browser):
    repo = board.repo()
    board.serve_only(repo)
    with board.store.write() as db:
        for number in range(2, 112, 2):
            add_landed(db, repo.id, number, f"Mend A&B {number}")
        add_landed(db, repo.id, 200, "Something else")
        add_change(db, repo.id, 202, "Mend A&B in vain", state="aborted")
    browser.look(360)
    browser.sign_in(f"{board.url}/history?q=something+else", "developer")
    assert len(browser.all("#history .change")) == 1

    browser.all("[name=q]")[0].clear()
    browser.all("[name=q]")[0].send_keys("a&b mend")
    Select(browser.all("[name=outcome]")[0]).select_by_visible_text("Landed")
    Select(browser.all("[name=repo]")[0]).select_by_visible_text(repo.full_name)
    browser.press("Search")
    browser.press("Older")

    assert [text.split()[-1] for text in browser.texts("#history .change")] == [
        *["10", "8", "6", "4", "2"]
    ]
    assert browser.all("[name=q]")[0].get_attribute("value") == "a&b mend"
    assert browser.texts("#filters :checked") == [repo.full_name, "Landed", "Any"]


def test_a_page_fills_in_once_github_answers(board, browser):
    repo = board.repo()
    board.serve_only(repo)
    with board.store.write() as db:
        add_landed(db, repo.id, 10)
    repo.sim.fail("GET", "/permission$", times=3)

    browser.sign_in(f"{board.url}/trends", "developer")

    assert "not complete" in browser.text("#partial") and not browser.all(".plot")
    browser.until(lambda: browser.all(".plot circle") and not browser.all("#partial"))
    assert browser.all(".plot")[0].accessible_name.startswith("Time to land, by day: 1 h")
