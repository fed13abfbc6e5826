"""The demo's report in headless Chromium, after its directory has been moved."""

import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

import metaphoricity as mp
from metaphoricity.datasets.catalogue import SAMPLE
from metaphoricity.report import browsers, marked, pages
from metaphoricity.report.results import PUBLISHED

ITEMS = pd.read_csv(SAMPLE / "items.csv")


@pytest.fixture(scope="module")
def site(run, tmp_path_factory):
    directory = pages.render_site(tmp_path_factory.mktemp("site"), run, sample=True).parent
    return directory.rename(directory.with_name("moved élsewhere"))


@pytest.fixture(scope="module", params=["from disk", "served"])
def base_url(request, site):
    if request.param == "from disk":
        yield f"{site.as_uri()}/pages"
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/pages"
        server.shutdown()


@pytest.fixture
def emulate_medium(browser):
    """Return a function that sets the viewport width and the CSS medium until the test ends."""

    def set_medium(width, medium="screen"):
        metrics = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": medium})

    yield set_medium
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def read_html(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def enter_query(browser, phrase):
    browser.execute_script(
        "const box = document.forms[0].search; box.value = arguments[0]; box.dispatchEvent(new Event('input'))", phrase
    )


def find_elements(browser, selector):
    return browser.find_elements("css selector", selector)


def read_column(browser, index):
    return browser.execute_script(
        f"return [...document.querySelectorAll('.row')].map(row => row.cells[{index}].innerText)"
    )


def test_every_page_is_complete_offline_and_fits_a_phone(browser, site, emulate_medium):
    files = {file.as_uri() for file in site.rglob("*") if file.is_file()}
    emulate_medium(390)
    browser.get_log("performance")
    for file in site.rglob("*.html"):
        browser.get(file.as_uri())
        page = browser.execute_script(
            """return {
                links: [...document.links].map(link => link.href.split("#")[0]),
                images: [...document.images].map(image => image.naturalWidth > 0 && image.alt.length > 20),
                open: document.querySelectorAll("details[open]").length,
                overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
            }"""
        )
        assert set(page["links"]) <= files, file.name
        assert all(page["images"]), file.name
        assert (page["open"], page["overflow"]) == (0, 0), file.name
        assert not find_elements(browser, ".viewer-help")[0].is_displayed()
        assert find_elements(browser, ".notice")[0].text.startswith("Sample data")
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert {url.split(":")[0] for url in requests} - {"data", "chrome"} == {"file"}
    assert browser.get_log("browser") == []


CLIPPED_CELLS_SCRIPT = """return [...document.querySelectorAll("main td, main th, main pre")].filter((cell) => {
    const edge = cell.getBoundingClientRect().right;
    return cell.checkVisibility() && (edge > innerWidth + 1 || cell.scrollWidth > cell.clientWidth + 1);
}).map((cell) => cell.innerText.slice(0, 30)).slice(0, 3)"""


@pytest.mark.parametrize(("width", "medium"), [(390, "screen"), (768, "screen"), (718, "print")])
def test_no_cell_or_line_of_code_is_clipped(browser, site, emulate_medium, width, medium):
    emulate_medium(width, medium)
    clipped = {}
    for file in site.rglob("*.html"):
        browser.get(file.as_uri())
        browser.execute_script("document.querySelectorAll('main details').forEach((details) => details.open = true)")
        clipped[file.name] = browser.execute_script(CLIPPED_CELLS_SCRIPT)
    assert {name: cells for name, cells in clipped.items() if cells} == {}


BROKEN_WORDS_SCRIPT = r"""return [...document.querySelectorAll(".text_cell_render td")].flatMap((cell) => {
    const nodes = document.createNodeIterator(cell, NodeFilter.SHOW_TEXT), brokenWords = [];
    for (let node; (node = nodes.nextNode()); ) {
        for (const match of node.data.matchAll(/\w+/g)) {
            const range = new Range();
            range.setStart(node, match.index);
            range.setEnd(node, match.index + match[0].length);
            if (range.getClientRects().length > 1) brokenWords.push(match[0]);
        }
    }
    return brokenWords;
})"""


def test_the_notebook_list_breaks_no_word_on_a_phone(browser, site, emulate_medium):
    emulate_medium(390)
    browser.get((site / "index.html").as_uri())
    assert browser.find_elements("xpath", "//td[.='Study 1']")
    assert browser.execute_script(BROKEN_WORDS_SCRIPT) == []


def test_the_link_of_a_figure_scrolls_to_the_top_of_its_image(browser, site, emulate_medium):
    emulate_medium(1200)
    browser.get((site / "pages" / "07_evaluation.html").as_uri())
    find_elements(browser, "a[href^='#figure-']")[0].click()
    image = find_elements(browser, "img")[0]
    assert find_elements(browser, ":target") == [image]
    assert 0 <= browser.execute_script("return arguments[0].getBoundingClientRect().top", image) < 50


def test_a_table_that_is_not_displayed_is_a_download_link_or_is_omitted(site, tmp_path):
    pages.render_site(tmp_path)
    for page_name, table_name in [("20_ranking", "all_predictions"), ("21_votes", "votes")]:
        run_page, published_page = (read_html(root / "pages" / f"{page_name}.html") for root in (site, tmp_path))
        paragraph = run_page.find(id=f"table-{table_name}")
        assert paragraph.text.startswith("Download as CSV: ")
        assert paragraph.a["href"] == f"files/tables/{table_name}.csv"
        assert published_page.find(id=f"table-{table_name}") is None
        for page in (run_page, published_page):
            assert len(page.select(".caption[id^=table-]")) == len(page.select("table.dataframe")) > 0


def test_each_table_and_figure_has_its_title_anchor_and_downloads(site):
    for file in [site / "index.html", *site.glob("pages/[0-9]*.html")]:
        page = read_html(file)
        for table in page.select("table.dataframe"):
            caption = table.parent.find_previous_sibling("p", class_="caption")
            assert [link.text for link in caption.select("a")] == ["CSV", "LaTeX", "Link"], file.name
            latex = (file.parent / caption.select("a")[1]["href"]).read_text("utf-8")
            numbers = [number for cell in table.select("td") for number in re.findall(r"^\d+\.\d+", cell.text)]
            assert all(number in latex for number in numbers), caption["id"]
        for image in page.select("img"):
            caption = image.find_next("p", class_="caption")
            assert image.parent["href"] == caption.select("a")[0]["href"]
            assert [link["href"][-4:] for link in caption.select("a")[:2]] == [".png", ".pdf"]


def test_any_form_or_spelling_finds_its_verb_and_an_absent_one_says_why(browser, tmp_path):
    page = pages.render_browser_page(browsers.build_lexicon_browser(PUBLISHED / "pom_lexicon.csv"), {})
    (tmp_path / "page.html").write_text(page, "utf-8")
    browser.get((tmp_path / "page.html").as_uri())
    for query in [
        "grasped",
        "took",
        "organise",
        "organized",
        "color",
        "Coloured",
        "gave up",
        "to obey",
        "co-operate",
        "fulfil",
        "re-sign",
    ]:
        enter_query(browser, query)
        assert (read_column(browser, 0)[0], find_elements(browser, "#no-entry")[0].text) == (
            mp.pom(query)["lemma"][0],
            "",
        )
    for query in ["betwixt", "could"]:
        enter_query(browser, query)
        assert "has no entry" in find_elements(browser, "#no-entry")[0].text
        assert mp.pom(query)["status"][0] == "unknown"
    enter_query(browser, "eat")
    find_elements(browser, "th[data-field=pom]")[0].click()
    assert read_column(browser, 0)[0] == "eat"
    Select(find_elements(browser, "[name=band]")[0]).select_by_visible_text("none: under 20 uses")
    assert "the filters hide" in find_elements(browser, "#no-entry")[0].text
    Select(find_elements(browser, "[name=band]")[0]).select_by_visible_text("any")
    enter_query(browser, "")
    find_elements(browser, "th[data-field=pom]")[0].click()
    assert set(read_column(browser, 2)) == {"high"}
    enter_query(browser, mp.pom().query("status == 'sparse'")["verb"].iloc[0])
    assert read_column(browser, 2)[0] == "none: under 20 uses"


def test_the_url_stores_the_filters_and_the_query(browser, base_url):
    browser.get(f"{base_url}/lexicon.html")
    all_verbs = read_column(browser, 0)
    Select(find_elements(browser, "[name=band]")[0]).select_by_visible_text("low")
    low_verbs = read_column(browser, 0)
    find_elements(browser, "[name=search]")[0].send_keys("see")
    browser.refresh()
    assert (read_column(browser, 0), find_elements(browser, "[name=band]")[0].get_attribute("value")) == (
        ["see"],
        "low",
    )
    browser.get(f"{base_url}/11_pom.html")
    for expected, query in [(["see"], "see"), (low_verbs, ""), (all_verbs, "")]:
        browser.back()
        WebDriverWait(browser, 5).until(lambda _, expected=expected: read_column(browser, 0) == expected)
        assert find_elements(browser, "[name=search]")[0].get_attribute("value") == query


def test_rows_are_filtered_by_uses_sorted_by_band_kept_open_and_saved(browser, base_url, run, tmp_path):
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    browser.get("about:blank")
    browser.get(f"{base_url}/lexicon.html")
    find_elements(browser, ".row button")[0].click()
    find_elements(browser, "th[data-field=band]")[0].click()
    assert list(dict.fromkeys(read_column(browser, 2)))[:3] == ["low", "middle", "high"]
    assert len(find_elements(browser, ".detail")) == 1
    find_elements(browser, "[name=minimum]")[0].send_keys("100")
    find_elements(browser, "#save")[0].click()
    WebDriverWait(browser, 5).until(lambda _: (tmp_path / "verbs.csv").exists())
    common = pd.read_csv(run / "11_pom" / "tables" / "pom_lexicon.csv").query("occurrences >= 100")
    saved = pd.read_csv(tmp_path / "verbs.csv", index_col="verb")
    assert saved.index.tolist() == read_column(browser, 0)
    assert saved.at["obey", "pom_low"] < saved.at["obey", "pom"] < saved.at["obey", "pom_high"]
    assert saved.at["obey", "typical_nouns"].startswith("97% law, rule, order")
    assert sorted(read_column(browser, 0)) == sorted(common["verb"]) != []


@pytest.mark.parametrize("phrase", ["devoured every book in the", "read every book in", "book / read every book] in"])
def test_a_phrase_is_found_across_the_slot_and_marked(browser, base_url, phrase):
    browser.get(f"{base_url}/discourses.html")
    enter_query(browser, phrase)
    assert (
        "".join(
            mark.get_attribute("textContent") for mark in find_elements(find_elements(browser, ".detail")[0], "mark")
        )
        == phrase
    )
    assert "DistilBERT, verb masked" in find_elements(browser, ".detail")[0].text


def test_the_lexicon_searches_filters_sorts_and_shows_clusters(browser, site):
    browser.get((site / "pages" / "lexicon.html").as_uri())
    find_elements(browser, "th[data-field=pom]")[0].click()
    rows = zip(read_column(browser, 1), read_column(browser, 2), strict=True)
    values = [float(value) for value, band in rows if value != "–" and not band.startswith("none")]
    assert len(values) > 10
    assert values == sorted(values)
    Select(find_elements(browser, "[name=band]")[0]).select_by_visible_text("middle")
    assert set(read_column(browser, 2)) == {"middle"}
    Select(find_elements(browser, "[name=band]")[0]).select_by_visible_text("any")
    find_elements(browser, "[name=search]")[0].send_keys("OBE")
    assert read_column(browser, 0) == ["obey"]
    find_elements(browser, ".row button")[0].click()
    assert find_elements(browser, ".detail li")[0].text == "97% law, rule, order"
    assert browser.get_log("browser") == []


def test_the_discourses_filter_by_pair_and_by_disagreement(browser, site):
    browser.get((site / "pages" / "discourses.html").as_uri())
    Select(find_elements(browser, "[name=against]")[0]).select_by_visible_text("annotators")
    share = ITEMS["vote_share"].where(ITEMS["original"] == "metaphorical", 1 - ITEMS["vote_share"])
    assert read_column(browser, 0) == ITEMS["id"][share < 0.5].tolist() != []
    # Frequency always chooses read, and so disagrees with the writers of devour.
    Select(find_elements(browser, "[name=against]")[0]).select_by_visible_text("frequency")
    Select(find_elements(browser, "[name=pair]")[0]).select_by_visible_text("devour book / read book")
    assert read_column(browser, 2) == ["metaphorical"] * 3
    find_elements(browser, ".row button")[0].click()
    detail = find_elements(browser, ".detail")[0].text
    votes = round(10 * ITEMS.set_index("id").at[read_column(browser, 0)[0], "vote_share"])
    for part in (
        "[devoured every book / read every book] in the house",
        f"Votes: {votes} metaphorical",
        "frequency: literal",
    ):
        assert part in detail


def test_markup_in_a_table_stays_text(browser, run, tmp_path):
    markup = "</script><img src=x onerror=console.error(1)>"
    table = pd.read_csv(run / "11_pom" / "tables" / "pom_lexicon.csv").head(1)
    table.assign(verb=markup, largest_clusters=f"9% {markup}").to_csv(tmp_path / "lexicon.csv")
    page = pages.render_browser_page(browsers.build_lexicon_browser(tmp_path / "lexicon.csv"), {})
    (tmp_path / "page.html").write_text(page, "utf-8")
    browser.get((tmp_path / "page.html").as_uri())
    find_elements(browser, ".row button")[0].click()
    assert (read_column(browser, 0), find_elements(browser, ".detail li")[0].text) == ([markup], f"9% {markup}")
    assert find_elements(browser, "img") == []


def test_the_concordance_is_searched_and_sorted_and_links_to_the_text(run, browser):
    browser.get((run / "33_your_text" / "concordance.html").as_uri())
    browser.find_element("css selector", "th[data-field=novelty]").click()
    scores = [float(cell.text) for cell in browser.find_elements("css selector", "td.novelty")]
    assert len(scores) > 10 and scores == sorted(scores)
    browser.find_element("name", "search").send_keys("gnaw")
    browser.find_element("link text", "gnawed").click()
    assert browser.find_element("css selector", "mark:target").text == "gnawed"


@pytest.fixture
def concordance(browser, tmp_path):
    """Open a concordance whose least fresh word starts its text, and whose rows are passed in ascending freshness."""
    metaphors = pd.DataFrame(
        [
            ("", "Storms", ", they said, pass", "storm", 0.1),
            ("in a", "storm", "of debt, he sank", "storm", 0.5),
            ("in a storm of debt, he", "sank", "", "sink", 0.7),
            ("they", "brainstormed", "all day", "brainstorm", 0.9),
        ],
        columns=["left", "word", "right", "lemma", "freshness"],
    ).assign(text=7, start=0, novelty=-0.25, metaphoricity=1.0, word_class="verb")
    marked.write_concordance(metaphors, {7: "texts/1.html"}, tmp_path)
    browser.get((tmp_path / marked.CONCORDANCE).as_uri())


def test_the_concordance_starts_in_descending_freshness_and_states_the_range_of_novelty(browser, concordance):
    assert read_column(browser, 1) == ["brainstormed", "sank", "storm", "Storms"]
    assert [heading.text for heading in find_elements(browser, "th[aria-sort=descending]")] == ["Freshness"]
    assert "Novelty runs from −1 to 1" in find_elements(browser, "main")[0].text
    find_elements(browser, "th[data-field=freshness]")[0].click()
    assert read_column(browser, 1) == ["Storms", "storm", "sank", "brainstormed"]


@pytest.mark.parametrize(
    ("control", "query", "expected"),
    [
        ("search", "storm of debt", ["sank", "storm"]),
        ("search", "they brainstormed all", ["brainstormed"]),
        ("search", "storms, they", ["Storms"]),
        ("search", "storm of doubt", []),
        ("search", "sink", ["sank"]),
        ("exact", "Storm", ["storm", "Storms"]),
    ],
)
def test_the_concordance_matches_a_phrase_across_columns_or_a_lemma_alone(
    browser, concordance, control, query, expected
):
    browser.find_element("name", control).send_keys(query)
    assert read_column(browser, 1) == expected
