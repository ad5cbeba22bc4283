"""Both pages in headless Chromium. Nothing waits for a time: the page says when it is idle."""

import contextlib
import re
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
MIXED = [
    "Liverpool signed محمد صلاح from Roma.",
    "Call Sarah (שרה כהן) today.",
    "محمد صلاح scored for Liverpool today.",
    "Google تطلق خدمة جديدة.",
    "He said قال الرئيس 2019 سنة عمر and left.",
]
NAMES = ["Liverpool", "محمد صلاح", "Roma", "Sarah", "שרה כהן", "Google", "2019", "عمر"]
IN_MIXED = dict.fromkeys(NAMES, ("PER", 0.5))
TYPED = "Top news\n\nUkraine 🇺🇦 and Maria 👩‍💻 signed.\fPage two"
NINE = ["ADDRESS", "DATE", "LOC", "MISC", "MONEY", "ORG", "PER", "PERCENT", "TIME"]
LONG_PATH = "clippings/from/the/press/" * 6 + "march.txt"

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH"),
    pytest.mark.xdist_group("browser"),
]


@pytest.fixture(scope="module")
def context():
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=flags, timeout=PATIENCE)
        context = browser.new_context(has_touch=True)
        context.set_default_timeout(PATIENCE)
        yield context
        browser.close()


@pytest.fixture
def tab(context):
    """Opens an address. A script's error, or a request to anywhere else, fails the test."""
    faults, spare = [], [*context.pages]  # A new tab costs more than most tests.

    def open_tab(url, size=None):
        page = spare.pop() if spare else context.new_page()
        listeners = {
            "pageerror": lambda error: faults.append(error),
            "request": lambda sent: sent.url.startswith(url) or faults.append(sent.url),
        }
        stack.callback(page.goto, "about:blank")
        stack.callback(page.emulate_media, media="null")
        stack.callback(page.unroute_all)
        for event, listener in listeners.items():
            page.on(event, listener)
            stack.callback(page.remove_listener, event, listener)
        page.set_viewport_size(size or {"width": 1200, "height": 700})
        page.goto(url)
        return idle(page) if url.startswith("http") else page

    with contextlib.ExitStack() as stack:
        yield open_tab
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


def word(text):
    return f"#sentence .word:text-is('{text}')"


def centre(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def search(page, words):
    page.fill("[name=words]", words)
    press(page, "Enter")


def is_on_screen(page, selector):
    """Tells whether the elements can be seen whole, with nothing over their middles."""
    script = """all => all.length > 0 && all.every(element => {
        const {left, right, top, bottom} = element.getBoundingClientRect();
        const front = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
        const fits = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
        return fits && element.contains(front) && element.scrollWidth <= element.clientWidth + 1;
    })"""
    return page.locator(selector).evaluate_all(script)


def orders(page, selector, text):
    """Returns the letters of a line from left to right: in an element, and as plain text."""
    script = """(element, text) => {
        const plain = document.body.appendChild(document.createElement("div"));
        Object.assign(plain, {dir: "auto", textContent: text});
        return [element, plain].map(own => {
            own.style.whiteSpace = "pre";
            const nodes = document.createTreeWalker(own, NodeFilter.SHOW_TEXT), letters = [];
            for (let node; node = nodes.nextNode();) [...node.data].forEach((letter, at) => {
                const range = new Range();
                range.setStart(node, at);
                range.setEnd(node, at + 1);
                const {left, right} = range.getBoundingClientRect();
                if (/[\\p{L}\\d().]/u.test(letter)) letters.push([left + right, letter]);
            });
            if (own === plain) plain.remove();
            return letters.sort((a, b) => a[0] - b[0]).map(pair => pair[1]).join("");
        });
    }"""
    return page.locator(selector).first.evaluate(script, text)


def shows_only_the_end(page, selector):
    script = """path => {
        const [box, text] = [path, path.firstChild].map(own => own.getBoundingClientRect());
        return text.left < box.left && Math.abs(text.right - box.right) < 1;
    }"""
    return page.locator(selector).first.evaluate(script)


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
    check_marks(page, selector)


def check_marks(page, selector):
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
    assert runs_leftward(page, "#rows li:nth-child(2)", "تطلق خدمة Google")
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


def test_both_pages_order_words_as_the_browser_orders_plain_text(
    tab, static, serve, review, tagged
):
    results = [own for text in MIXED for own in tagged("a", text, IN_MIXED)]
    tool, page = tab(serve(review(results))), static(results)
    for number, text in enumerate(MIXED, 1):
        for own, selector in [
            (tool, "#sentence"),
            (tool, f"#rows li:nth-child({number}) .excerpt"),
            (page, f".text:nth-of-type({number})"),
        ]:
            drawn, plain = orders(own, selector, text)
            assert drawn == plain
            check_marks(own, selector)
        press(tool, "ArrowDown")
    drawn, plain = orders(page, "nav p", MIXED[0])
    assert drawn == plain


def test_both_pages_keep_emoji_and_line_breaks(tab, static, serve, review, tagged):
    results = [*tagged(LONG_PATH, TYPED, {"Ukraine": ("LOC", 0.5), "two": ("ORG", 0.6)})]
    page = tab(serve(review(results)))
    words = ["Ukraine", "🇺🇦", "and", "Maria", "👩‍💻", "signed", "."]
    assert page.locator("#sentence .word").all_text_contents() == words
    press(page, "ArrowDown")
    assert page.inner_text("#before") == "Top news\nUkraine 🇺🇦 and Maria 👩‍💻 signed."
    press(page, "Shift+ArrowUp")
    assert page.inner_text("#sentence").endswith("signed.\nPage two")
    assert shows_only_the_end(page, "#rows .path")

    page = static(results)
    assert page.inner_text(".text") == TYPED.replace("\f", "\n")
    assert page.inner_text("nav p").startswith("Top news\nUkraine")
    assert shows_only_the_end(page, "nav cite")


def test_a_double_click_or_tap_is_one_decision(tab, serve, review, results, labelled):
    page = tab(serve(review(results)))
    press(page, "ArrowDown")
    for action in ("reject", "finish"):
        page.mouse.move(*centre(page, f"[data-do={action}]"))
        for count in (1, 2):  # The page has moved on before the second click.
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            idle(page)
    assert labelled() == {ANN: [("Paris", "LOC")]}
    script = """async button => {  // Safari counts no taps.
        const start = performance.now();
        for (const timeStamp of [start + 1000, start + 1200]) {
            const options = {bubbles: true, pointerType: "touch", detail: 1};
            button.dispatchEvent(new PointerEvent("pointerdown", options));
            const tap = new PointerEvent("click", options);
            button.dispatchEvent(Object.defineProperty(tap, "timeStamp", {value: timeStamp}));
            while (document.body.ariaBusy === "true") await new Promise(setTimeout);
        }
    }"""
    page.locator("[data-do=finish]").evaluate(script)
    assert [*labelled()] == [ANN, "Acme pays Zed in Rome."]


def test_on_a_phone_no_button_moves_and_an_error_is_seen(tab, serve, review, results, labelled):
    page = tab(serve(review(results)), PHONE)
    places = "all => all.map(own => JSON.stringify(own.getBoundingClientRect()))"
    buttons, back = page.locator("#tools button"), centre(page, "[data-do=back]")
    before = buttons.evaluate_all(places)
    press(page, "Enter Enter Enter Enter")
    for _ in range(4):
        page.touchscreen.tap(*back)
        idle(page)
        assert buttons.evaluate_all(places) == before
    assert (len(labelled()), marks(page)) == (4, ["Rome: LOC ✓", "May: PER? 0.30"])
    assert is_on_screen(page, "#tools button")

    page.evaluate("scrollTo(0, 300)")
    serve.stop()
    page.touchscreen.tap(*centre(page, "[data-do=finish]"))
    page.wait_for_selector("#alert")
    assert page.evaluate("scrollY") == 300
    assert is_on_screen(page, "#alert")


def test_moving_an_edge_or_slipping_loses_no_entity(tab, serve, review, tagged, out):
    found = {"Benfica": ("ORG", 0.5), "Liverpool": ("ORG", 0.9), "Bank of New England": ("ORG", 1)}
    page = tab(
        serve(review([*tagged("a", "Benfica host Liverpool at Bank of New England", found)]))
    )
    before = marks(page)
    press(page, "Shift+ArrowRight Shift+ArrowRight")
    assert marks(page) == ["Benfica host Liverpool: ORG ✓", before[2]]
    press(page, "Shift+ArrowLeft")
    assert marks(page) == ["Benfica host: ORG ✓", *before[1:]]
    press(page, "Shift+ArrowLeft")
    assert marks(page) == before

    def slide(start, distance):
        x, y = centre(page, word("New"))
        page.mouse.move(x + start, y)
        page.mouse.down()
        page.mouse.move(x + start + distance, y, steps=2)
        page.mouse.up()
        return marks(idle(page))

    half = page.locator(word("New")).bounding_box()["width"] / 2
    for start, distance in [(0, 10), (half - 1, 12), (half + 3, 10)]:
        assert slide(start, distance) == before
        assert page.inner_text("#selection bdi") == "Bank of New England"
    assert not [*out.parent.iterdir()]
    assert slide(2 - half, 2 * half - 4)[2] == "New: ORG ✓"


def test_a_search_marks_and_selects_its_hit(tab, serve, review, tagged, news):
    found = {"Liverpool": ("ORG", 0.9), "Benfica": ("ORG", 0.5), "Siemens": ("ORG", 0.5)}
    page = tab(serve(review([*tagged("a", news.read_text(encoding="utf-8"), found)])))
    for words, hit in [
        ("European Investment Bank", "European Investment\nBank"),
        ("Portugal's", "Portugal’s"),
        ("benfica", "Benfica"),
        ("Liverpool ", "Liverpool"),
    ]:
        search(page, words)
        assert page.locator("#rows .hit").all_text_contents() == [hit]
        assert "".join(page.locator("#sentence .hit").all_text_contents()) == "".join(hit.split())
        assert page.text_content("#selection bdi") == hit
    assert "\n" not in page.inner_text("#sentence")  # It was only wrapped.


def test_the_list_follows_the_saved_labels_and_the_file(tab, serve, review, results):
    page = tab(serve(review(results)))
    press(page, "2 Enter")
    assert page.inner_text("#rows .facts > bdi") == "ORG ✓"
    for label, count in (("LOC", 0), ("PER", 0), ("ORG", 1), ("", 1)):
        page.select_option("[name=label]", label)
        assert idle(page).locator("#rows li:has-text('Bank')").count() == count
    page.fill("[name=file]", "data.txt")
    search(page, "rains")
    assert page.inner_text("#before") == "Oslo is cold."
    press(page, "Enter")
    assert page.inner_text("#rows .facts").split() == ["data.txt", "finished"]


def test_every_type_has_a_key_that_it_keeps_and_fits_a_phone(tab, serve, review, results):
    page = tab(serve(review(results, labels=NINE)), {"width": 360, "height": 640})
    for name in ("PRODUCT", "ANIMAL", "DRUG"):
        press(page, "ArrowLeft t")
        page.keyboard.type(f"{name}\n")
        idle(page)
    assert is_on_screen(page, "#tools button")
    assert page.locator("#tools button").evaluate_all("all => all.every(b => b.offsetHeight > 38)")
    # Another run of the server lists the person's types in another order.
    types = [*NINE, "PRODUCT", "ANIMAL", "DRUG"]
    page.route("**/view?*", lambda r: r.fulfill(json=r.fetch().json() | {"labels": sorted(types)}))
    page.reload()
    click(idle(page), word("Zed"))
    for key, name in zip("1234567890nd", types, strict=True):
        press(page, key)
        assert f"Zed: {name} ✓" in marks(page)


def test_joining_two_sentences_and_undoing_it(tab, serve, review, tagged, labelled):
    found = {"Yahoo": ("ORG", 0.5), "Japan": ("LOC", 0.9)}
    page = tab(serve(review([*tagged("a", "He joined Yahoo! Japan in May.", found)])))
    press(page, "Enter 3")
    click(page, "[data-do=joinBefore]")
    press(page, "ArrowLeft Shift+ArrowRight Shift+ArrowRight Enter")
    done = {"He joined Yahoo! Japan in May.": [("Yahoo! Japan", "ORG")]}
    assert (labelled(), page.inner_text("#tally")) == (done, "1 of 1 sentences finished")
    press(page, "u u u u")
    assert (labelled(), marks(page)) == ({"He joined Yahoo!": [("Yahoo", "ORG")]}, ["Japan: PER ✓"])
    press(page, "Shift+U Shift+U Shift+U Shift+U Shift+ArrowDown")
    assert (labelled(), page.inner_text("#alert")) == (
        done,
        "Not joined: the text goes no further.",
    )


def test_a_dropped_connection_or_a_full_disk_is_told_as_it_is(
    tab, serve, review, results, labelled, monkeypatch
):
    page = tab(serve(review(results)))

    def through(pattern, handler, keys):
        page.route(pattern, handler)
        press(page, keys)
        page.unroute(pattern)
        return marks(page)[0], page.text_content("#alert").partition(" the server")[0]

    def lose_answer(route):
        route.fetch()
        route.abort()

    assert through("**/view?*", lambda route: route.abort(), "2") == ("Rome: ORG ✓", "Saved, but")
    assert through("**/sentences/*", lose_answer, "3") == ("Rome: ORG ✓", "Not saved:")
    press(page, "1 Enter")
    assert (labelled(), page.text_content("#alert")) == ({BANK: [("Rome", "LOC")]}, "")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full_disk)
        press(page, "Enter")
    assert page.inner_text("#alert") == "Not saved: No space left on device."
    assert ([*labelled()], page.inner_text("#state")) == ([BANK], "Unfinished")
    press(page, "Enter")
    assert [*labelled()] == [BANK, ANN]


def test_the_static_page_keeps_the_place_and_prints_whole(static, tagged):
    text = "".join(f"Day {number}: Ann left.\n\n" for number in range(60))
    page = static(tagged("a", text, {"Ann": ("PER", 0.5)}))
    page.locator("nav a").nth(41).click()
    page.evaluate("scrollBy(0, -100)")
    place = page.locator(":target + mark").bounding_box()
    page.reload()
    page.wait_for_function("() => scrollY > 0 && document.querySelector('nav').scrollTop > 0")
    assert page.locator(":target + mark").bounding_box() == place
    assert is_on_screen(page, ":target + mark, nav li:nth-child(42) strong")

    page.emulate_media(media="print")
    is_cut = "own => getComputedStyle(own).overflow !== 'visible'"
    assert not page.locator("body, aside, nav, main, ul").evaluate_all(f"all => all.some({is_cut})")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf())) >= 6


def test_a_row_keeps_its_context_and_its_lines_direction(static, tagged):
    unspaced, arabic = "他在北京工作" * 9, "قال الرئيس محمد صلاح أمس في مدينة القاهرة"
    text = f"{unspaced} Acme {unspaced}\n\nThe man said {arabic} to Ann today."
    page = static(tagged("a", text, {"Acme": ("ORG", 0.4), "Ann": ("PER", 0.5)}))
    assert re.search(r"…\w{30,} Acme \w{30,}…", page.inner_text("nav p"))
    assert runs_leftward(page, "nav li:nth-child(2)", "today Ann مدينة القاهرة")


def test_the_static_page_keeps_text_in_its_direction(static, tagged):
    page = static(tagged("ar", ARABIC + "\nThen Ann visited Rome.", IN_ARABIC))
    check_arabic(page, ".text")
    assert runs_leftward(page, ".text", "تطلق خدمة Google")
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
    assert page.inner_text(":focus cite") == "data.txt"
