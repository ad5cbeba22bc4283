"""Both pages in headless Chromium. Nothing waits for a time: the page says when it is idle."""

import shutil

import pytest

from symbnn_apps.ner._workflows.review.static_page import ReviewPage

playwright = pytest.importorskip("playwright.sync_api")

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 180_000
PHONE = {"width": 390, "height": 800}
BANK, ANN = "The Bank of Rome hired Zed 😀 and May.", "Ann Lee met Bo in Paris."
ARABIC = "زار الرئيس \u2068Barack Obama\u2069 مدينة القاهرة أمس.\nGoogle تطلق خدمة جديدة."
IN_ARABIC = {"Barack Obama": ("PER", 0.2), "القاهرة": ("LOC", 0.3), "Google": ("ORG", 0.9)}

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH"),
    pytest.mark.xdist_group("browser"),
]


@pytest.fixture(scope="module")
def context():
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=flags, timeout=PATIENCE)
        context = browser.new_context()
        context.set_default_timeout(PATIENCE)
        yield context
        browser.close()


@pytest.fixture
def tab(context):
    """Opens an address. A script's error, or a request to anywhere else, fails the test."""
    faults = []

    def open_tab(url, size=None):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.set_viewport_size(size or {"width": 1200, "height": 700})
        page.goto(url)
        return idle(page) if url.startswith("http") else page

    yield open_tab
    for page in context.pages:
        page.close()
    assert faults == []


@pytest.fixture
def static(tab, write):
    def open_page(results, size=None):
        writer = ReviewPage()
        html = "".join([*map(writer.passage, results), *writer.finish()])
        return tab(write(html, "page.html").as_uri(), size)

    return open_page


def idle(page):
    page.wait_for_function("() => document.body.ariaBusy === 'false'", polling=10)
    return page


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
    idle(page)


def click(page, selector, **options):
    page.locator(selector).first.click(**options)
    idle(page)


def marks(page):
    script = "all => all.map(mark => `${mark.textContent}: ${mark.dataset.label}`)"
    return page.locator("#sentence mark").evaluate_all(script)


def boxes(page, selector, words):
    """Returns where each of the words is first drawn within an element."""
    script = """(element, words) => words.map(word => {
        const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        while (!nodes.nextNode().data.includes(word));
        const range = new Range(), start = nodes.currentNode.data.indexOf(word);
        range.setStart(nodes.currentNode, start);
        range.setEnd(nodes.currentNode, start + word.length);
        return range.getBoundingClientRect().toJSON();
    })"""
    return page.locator(selector).first.evaluate(script, words.split())


def runs_leftward(page, selector, words):
    lefts = [box["left"] for box in boxes(page, selector, words)]
    return lefts == sorted(lefts, reverse=True)


def check_arabic(page, selector):
    assert runs_leftward(page, selector, "زار الرئيس Obama Barack مدينة القاهرة أمس")
    assert "\\u206" not in page.inner_text("body")
    # Each mark is drawn in one piece, so its label is beside its own words.
    pieces = "all => all.map(m => [...m.getClientRects()].map(r => [r.left, r.right]))"
    for own in map(sorted, page.locator(f"{selector} mark").evaluate_all(pieces)):
        assert own[-1][1] - own[0][0] <= sum(right - left for left, right in own) + 1


def check_phone(page, rows, text):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    sizes = page.locator(rows).evaluate_all("all => all.map(row => row.offsetHeight)")
    assert len(sizes) > 3
    assert max(sizes) < 80
    assert page.locator(f"{rows} {text}").first.bounding_box()["width"] > 280


def test_working_by_keyboard(tab, serve, review, results, labelled):
    page = tab(serve(review(results)))
    assert marks(page) == ["Rome: LOC 0.20", "May: PER? 0.30"]
    press(page, "Alt+Shift+ArrowLeft Control+Shift+ArrowLeft 2 ArrowRight ArrowRight 3 Space a")
    assert marks(page) == ["Bank of Rome: ORG ✓", "Zed: PER ✓", "May: PER ✓"]
    assert labelled() == {}
    press(page, "Enter Shift+ArrowRight Space x Enter")
    done = {
        BANK: [("Bank of Rome", "ORG"), ("Zed", "PER"), ("May", "PER")],
        ANN: [("Ann Lee", "PER")],
    }
    assert labelled() == done
    assert marks(page) == ["Acme: ORG 0.70", "Zed: PER? as earlier", "Rome: LOC 0.95"]

    page.reload()
    assert idle(page).inner_text("#tally") == "2 of 5 sentences finished"
    press(page, "u u")
    assert ([*labelled()], marks(page)) == ([BANK], ["Ann Lee: PER ✓", "Paris: LOC 0.90"])
    press(page, "Shift+U Shift+U")
    assert labelled() == done

    press(page, "ArrowDown t")
    page.keyboard.type("drug\n")
    idle(page)
    press(page, "Enter Enter Enter")
    assert ("Zed", "drug") in labelled()["Acme pays Zed in Rome."]
    assert "Every sentence is finished" in page.inner_text("#ending")


def test_working_by_mouse_and_narrowing(tab, serve, review, results, labelled):
    page = tab(serve(review(results)))
    word = "#sentence .word:text-is('{}')".format
    page.locator(word("Bank")).drag_to(page.locator(word("Rome")))
    click(idle(page), word("Zed"))
    click(page, "#types :text('PER')")
    click(page, "[data-do=endRight]")
    click(page, "[data-do=undo]")
    press(page, "Enter")  # It finishes, and does not press the last button again.
    assert labelled() == {BANK: [("Bank of Rome", "LOC"), ("Zed", "PER")]}

    page.select_option("[name=label]", "LOC")
    page.fill("[name=file]", "data.txt")
    press(page, "Enter")
    assert page.inner_text("#range") == "1–2 of 2, narrowed from 5"
    page.fill("[name=high]", "0.96")
    press(page, "Enter")
    page.reload()
    assert idle(page).inner_text("#range") == "1–1 of 1, narrowed from 5"
    click(page, word("Rome"))
    click(page, "[data-do=reject]")
    click(page, "[data-do=finish]")
    assert labelled()["Acme pays Zed in Rome."] == [("Acme", "ORG")]
    page.fill("[name=words]", "nothing")
    press(page, "Enter Enter x")
    assert page.inner_text("#ending") == "No sentence fits these filters."


def test_a_second_tab_loses_nothing(tab, serve, review, results, labelled):
    url = serve(review(results))
    first, second = tab(url), tab(url)
    press(first, "2 Enter")
    press(second, "x")
    assert "Not saved: this sentence was changed elsewhere" in second.inner_text("#alert")
    assert (marks(second)[0], labelled()) == ("Rome: ORG ✓", {BANK: [("Rome", "ORG")]})
    assert marks(first)[0] == "Ann: PER 0.50"


@pytest.mark.parametrize("events", [[], ["visibilitychange"]])
def test_an_edit_that_no_server_takes_is_called_unsaved(tab, serve, review, results, events):
    page = tab(serve(review(results)))
    serve.stop()
    # Coming back to the tab asks the server too, just before the key or just after it.
    script = """names => [...names, "keydown", ...names].forEach(
        name => document.body.dispatchEvent(new KeyboardEvent(name, {key: "x", bubbles: true})))"""
    page.evaluate(script, events)
    assert "Not saved: the server does not answer" in idle(page).inner_text("#alert")
    assert marks(page)[0] == "Rome: LOC 0.20"


def test_the_tool_keeps_text_as_text_and_in_its_direction(tab, serve, review, tagged):
    markup = "<img src=x onerror=alert(1)> &amp; \u202eAnn"
    results = [*tagged("ar", ARABIC, IN_ARABIC), *tagged("<b>", markup, {"Ann": ("<i>", 0.95)})]
    page = tab(serve(review(results, notices=["<u>"])))
    check_arabic(page, "#sentence")
    assert runs_leftward(page, "#rows li:nth-child(2)", "Google تطلق خدمة")
    press(page, "ArrowLeft")
    assert page.inner_text("#selection bdi") == "مدينة"
    press(page, "ArrowDown ArrowDown a")
    assert page.inner_text("#sentence") == markup.replace("\u202e", "\\u202e")
    assert page.locator("img, b, i, u").count() == 0
    assert page.inner_text("#notices") == "<u>"


def test_the_tools_rows_by_keyboard_and_on_a_phone(tab, serve, review, results):
    page = tab(serve(review(results)), PHONE)
    check_phone(page, "#rows li", ".excerpt")
    finish = page.locator("[data-do=finish]").bounding_box()
    assert finish["y"] + finish["height"] < PHONE["height"]
    page.locator("#rows button").nth(1).focus()
    press(page, "Enter")
    press(page, "Tab")
    assert marks(page)[0] == "Ann: PER 0.50"
    assert "Acme pays Zed in Rome. data.txt" in " ".join(page.inner_text(":focus").split())


def test_the_static_page_keeps_text_in_its_direction(static, tagged):
    page = static(tagged("ar", ARABIC + "\nThen Ann visited Rome.", IN_ARABIC))
    check_arabic(page, ".text")
    assert runs_leftward(page, ".text", "Google تطلق خدمة")
    assert runs_leftward(page, ".text", "Rome visited Then")
    assert runs_leftward(page, "nav li", "زار الرئيس Barack مدينة")


def test_the_static_pages_rows_by_keyboard_and_on_a_phone(static, results):
    page = static(results, PHONE)
    check_phone(page, "nav li", "p")
    page.locator("nav a").nth(2).focus()
    page.keyboard.press("Enter")
    page.wait_for_selector("main a:focus", state="attached")
    assert page.inner_text(":target + mark") == "Ann"
    page.keyboard.press("Tab")
    assert page.inner_text(":focus strong") == "Acme"
    assert page.inner_text(":focus bdi + bdi") == "data.txt"
