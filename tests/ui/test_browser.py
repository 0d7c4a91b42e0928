"""Every page in Chromium. They are in one module, since Playwright holds the thread's event loop while it runs."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.history.metered import Claude
from tests.ui import chromium
from tests.ui.history import CLOSING, LONG_TURNS, MARKUP

expect.set_options(timeout=30_000)
WIDE, NARROW = {"width": 1200, "height": 700}, {"width": 380, "height": 700}
UNFOLD = "() => document.querySelectorAll('details').forEach(fold => fold.open = true)"
IS_LOADED = "() => !document.querySelector('[aria-busy=true], details[open][data-src] > .inside:empty')"
# What stored text would leave in a page if it were taken for markup.
PLANTED = """() => [
    ...(window.hit ? ['a script ran'] : []),
    ...[...document.querySelectorAll('#planted, [style], [onerror], [onclick], [onmouseover], body script, main img')]
        .map(element => element.outerHTML),
    ...[...document.querySelectorAll('.prose a')].map(link => link.href).filter(href => !href.startsWith('https://')),
]"""


@pytest.fixture(scope="module")
def tab(history, viewer):
    if not chromium.installation():
        pytest.skip("needs Chromium, which `bash scripts/chromium.sh` installs")
    with chromium.launched(history.home) as browser:
        page = browser.new_context(viewport=WIDE, permissions=["clipboard-read", "clipboard-write"]).new_page()
        page.faults = []
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and page.faults.append(message.text))
        page.on("request", lambda each: each.url.startswith((viewer.root, "file:")) or page.faults.append(each.url))
        page.goto(viewer.url)
        expect(page).to_have_url(viewer.root)
        yield page


@pytest.fixture
def visit(tab, viewer):
    """Opens a page. No test may leave an error in a script, a breach of the policy or a request for another place."""

    def open_page(name, **query):
        tab.goto(f"{viewer.root}{name}?{urlencode(query)}")
        return tab

    tab.faults.clear()
    tab.set_viewport_size(WIDE)
    yield open_page
    assert tab.faults == []


def test_stored_markup_stays_text_on_every_page_and_fits_a_narrow_window(visit, tab, history):
    pages = [
        ("", {}, ".row"),
        ("", {"q": "aardvark"}, ".row"),
        ("", {"q": "planted", "in": "messages", "project": MARKUP}, ".found"),
        ("session", {"id": history.hostile.id}, ".call .diff"),
        ("session", {"id": CLOSING}, ".problem"),
        ("files", {}, ".row"),
        ("file", {"path": history.file}, ".line"),
        ("usage", {"show": "tokens", "by": "project"}, ".chart"),
        ("notes", {}, ".note"),
        ("sql", {"q": f'SELECT content AS "{MARKUP[1:]}" FROM messages -- {CLOSING}'}, ".answer"),
        ("setup", {}, "td"),
        ("recall", {}, ".injection"),
    ]
    tab.set_viewport_size(NARROW)
    for name, query, expected in pages:
        visit(name, **query).evaluate(UNFOLD)
        expect(tab.locator(expected).first).to_be_visible()
        if name == "file":
            tab.locator(".line").first.click()
            expect(tab.locator(".why .asked")).to_contain_text(MARKUP)
        tab.wait_for_function(IS_LOADED)
        assert tab.evaluate(PLANTED) == [], name
        assert name == "recall" or "<b id=planted>{{ 7 * 7 }}" in tab.locator("body").text_content(), name
        assert tab.evaluate("() => document.documentElement.scrollWidth") <= NARROW["width"], name


def test_a_saved_file_needs_nothing_else(visit, history, tmp_path):
    for session, last in ((history.hostile, "the very end"), (history.team, "Section nine.")):
        page = visit("session", id=session.id)
        with page.expect_download() as download:
            page.get_by_text("Save", exact=True).click()
        download.value.save_as(tmp_path / "saved.html")

        page.goto((tmp_path / "saved.html").as_uri())
        page.evaluate(UNFOLD)

        expect(page.locator(".reply", has_text=last)).to_be_visible()
        expect(page.locator(".diff .added").first).to_have_css("display", "block")
        assert page.evaluate(PLANTED) == []
        assert page.locator("script, link, [src], [data-src], [href^='.']").count() == 0


def test_i_find_a_session_as_i_type_and_open_it_with_the_keyboard(visit, viewer):
    page = visit("")
    expect(page.locator(".row", has_text="The feed shows drafts")).to_contain_text("blog")

    page.keyboard.type("/doub")
    expect(page.locator(".row mark")).to_have_text("double")
    expect(page).to_have_url(f"{viewer.root}?q=doub")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")

    expect(page.locator(".reply:target")).to_contain_text("I will double the wait")


def test_filters_and_the_calendar_narrow_the_list(visit):
    page = visit("")
    page.get_by_label("Host").select_option("codex")
    expect(page.locator(".row .title")).to_have_text(["Audit the feed", re.compile("The retries flood")])

    page.locator(".calendar a", has_text="2026-03-04: 1 prompt").click()

    expect(page.locator(".row .title")).to_have_text([re.compile("The retries flood")])
    expect(page.get_by_label("Host")).to_have_value("codex")
    page.get_by_label("Search sessions").fill("zzyzx")
    expect(page.locator(".empty")).to_contain_text("Nothing matches")


def test_words_in_a_tools_output_are_found_among_messages_and_within_a_session(visit, history):
    page = visit("", q="approved index")
    expect(page.locator(".hit").first).to_contain_text("tenacity is not on the approved index")

    visit("session", id=history.long.id).keyboard.type("/part77\n")
    page.locator(".hit").click()

    expect(page.locator(".call:target .output")).to_have_text("built 77")
    expect(page.locator(".call:target")).to_be_in_viewport()


def test_a_conversation_has_markdown_diffs_sub_agents_commits_and_cost(visit, history):
    page = visit("session", id=history.team.id[:8])
    expect(page.locator(".reply strong")).to_have_text("one")
    expect(page.locator(".reply .code .k")).to_have_text("return")
    expect(page.locator(".ending")).to_contain_text(re.compile(r"9f8e7d6Round once.*\$0\.30", re.DOTALL))
    expect(page.locator(".outline nav a")).to_contain_text(["Review the cart", "cart.py"])
    expect(page.locator(".diff")).to_have_count(0)

    page.keyboard.type("ec")

    expect(page.locator(".hunk > span")).to_have_text(["class Cart:", "old = 1", "new = 2"])
    expect(page.locator(".removed")).to_have_text("old = 1")
    expect(page.locator("#toast")).to_have_text("Copied")
    assert page.evaluate("() => navigator.clipboard.readText()") == f"flex resume {history.team.id}"
    page.locator(".turn > .sub-agent .tool").click()
    expect(page.locator(".turn > .sub-agent .reply")).to_contain_text("Still here.")
    page.locator(".run .sub-agent .tool").click()
    page.locator(".sub-agent .sub-agent .tool").click()
    expect(page.locator(".sub-agent .sub-agent .reply")).to_contain_text("Section nine.")

    visit("session", id=history.parent.id).locator(".sub-agent .tool").click()
    expect(page.locator(".sub-agent .reply")).to_contain_text("Dates are in order.")


def test_a_long_session_opens_at_any_turn_and_loads_the_rest_as_i_scroll(visit, history):
    page = visit("session", id=history.long.id)
    page.locator(".outline a", has_text="Request 100").click()
    expect(page.locator(".prompt:target")).to_contain_text("Request 100")
    expect(page.locator(".prompt", has_text="Request 90")).to_be_attached()
    expect(page.locator(".prompt:target")).to_be_in_viewport()
    assert page.locator(".prompt").count() < LONG_TURNS / 2

    page.keyboard.type("jj")
    expect(page.locator(".prompt:focus")).to_contain_text("Request 102")
    while page.locator(".more").count():
        page.evaluate("() => document.querySelector('.more')?.scrollIntoView()")
        page.wait_for_timeout(100)

    assert page.locator(".prompt .prose").all_inner_texts() == [f"Request {n}" for n in range(1, LONG_TURNS + 1)]
    with page.expect_navigation():
        page.keyboard.press("G")
    expect(page.locator(".reply", has_text=f"Done {LONG_TURNS}")).to_be_in_viewport()


def test_new_turns_and_results_arrive_by_themselves(visit, history):
    call = history.live.user("And the returns?").call("Bash", {"command": "count returns"})
    history.live.save(history.home)
    page = visit("session", id=history.live.id)
    page.locator(".call .tool").click()
    expect(page.locator(".call")).to_contain_text("No output is recorded")

    history.live.result(call, "seven").turn("Thanks", "Any time.").save(history.home)

    expect(page.locator(".reply")).to_contain_text(["There are four.", "Any time."])
    expect(page.locator(".call .output")).to_have_text("seven")
    expect(page.locator(".outline h2")).to_contain_text("3 turns")


def test_a_command_takes_two_lines_and_a_forgotten_session_leaves_its_open_page(visit, history, flex):
    session = Claude("doomed", day=5, cwd=str(history.shop)).turn("Name the heron", "Its name is Otto.")
    session.user("<command-name>/model</command-name>").save(history.home)
    page = visit("session", id=session.id)
    assert page.locator(".prompt.command").bounding_box()["height"] < 90

    flex("forget", "--session", session.id, "--yes", env=history.home.env)

    expect(page.locator(".problem")).to_contain_text("may have been forgotten")
    expect(page.locator("body")).not_to_contain_text("Otto")


def test_a_line_tells_its_request_and_leads_to_its_conversation(visit):
    page = visit("files")
    page.keyboard.type("/retry")
    expect(page.locator(".row")).to_have_count(1)
    page.locator(".row").click()
    expect(page.locator(".gutter")).to_contain_text(["Checkout fails", "The retries flood"])

    page.locator("#L8").click()
    page.reload()

    expect(page.locator(".why")).to_contain_text(re.compile(r"Slow them down.*double the wait.*sleep\(5\)", re.DOTALL))
    page.get_by_text("Open the conversation").click()
    expect(page.locator(".call:target .added")).to_have_text("time.sleep(2**attempt)")


def test_usage_agrees_with_the_preset_and_follows_its_filters(visit, flex, history):
    parts = flex.query("@cost since=2026-03-01", env=history.home.env)
    page = visit("usage")
    expect(page.locator(".totals dd").first).to_have_text(f"${parts[0]['results'][0]['cost_usd']:.2f}+")

    page.get_by_label("Host").select_option("codex")
    expect(page.locator(".chart .facts")).to_have_text("gpt-5.4")
    page.locator(".chart svg a").click()

    expect(page.locator(".row .title")).to_have_text([re.compile("The retries flood")])


def test_notes_are_listed_and_searched(visit):
    page = visit("notes")
    expect(page.locator(".note")).to_contain_text(["pelican", "The API timeout is 30 s"])
    page.keyboard.type("/timeo")
    expect(page.locator(".note")).to_have_text([re.compile("The API timeout")])
    visit("notes", tag="odd")
    expect(page.locator(".note")).to_have_text([re.compile("pelican")])


def test_sql_runs_the_cells_examples_and_refuses_to_write(visit):
    page = visit("sql")
    page.locator(".example", has_text="@story").click()
    expect(page.locator(".answer").first).to_contain_text("Audit the feed")

    page.get_by_label("Query").fill("DELETE FROM messages")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".problem")).to_contain_text("read-only")

    page.get_by_label("Cell").select_option("notes")
    page.locator(".example", has_text="keyword").click()
    expect(page.locator(".answer")).to_contain_text("The API timeout is 30 s")


def test_set_up_shows_hosts_bundles_hooks_and_injections(visit):
    page = visit("usage")
    page.keyboard.press("6")
    expect(page.locator("tr", has_text="~/.codex")).to_contain_text("Installed")
    expect(page.locator("tr", has_text="tickets")).to_contain_text("Codex")
    expect(page.locator("tr", has_text="tidy")).to_contain_text("Claude Code")

    page.get_by_text("What recall injected").click()

    expect(page.locator(".injection")).to_contain_text(re.compile("brief.*Audit the feed", re.DOTALL))


def test_the_theme_follows_the_system_until_i_choose(visit):
    page = visit("notes")
    light = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
    page.keyboard.press("t")
    expect(visit("notes").locator("body")).not_to_have_css("background-color", light)
    page.keyboard.type("t?")
    expect(page.locator("body")).to_have_css("background-color", light)
    expect(page.locator("#keys")).to_be_visible()

    page.emulate_media(color_scheme="dark")
    expect(visit("notes").locator("body")).not_to_have_css("background-color", light)
