"""The HTML report, in headless Chromium with no network."""

import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

import resolver
from scenario import ROOT, catalog, csv, installed, package, subscription

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
EXAMPLE = ROOT / "examples" / "fleet"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Fails the test if the page has an error, or asks for anything but itself."""
    faults = []

    def open_(status, width=1280, **settings):
        (path := tmp_path / "report.html").write_text(resolver.format_result(status, "html"))
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **settings)
        page.on("pageerror", faults.append)
        page.on("request", lambda one: one.url == path.as_uri() or faults.append(one.url))
        page.goto(path.as_uri())
        return page

    yield open_
    assert faults == []


@pytest.fixture(scope="module")
def example():
    main = resolver.load_catalog(EXAMPLE / "catalog.yaml", "main")
    paths = sorted((EXAMPLE / "clusters").iterdir())
    clusters = {path.stem: resolver.load_cluster(path, catalogs=main) for path in paths}
    return resolver.status(clusters, now=datetime(2026, 12, 1, tzinfo=UTC))


def cells(page):
    return [one.get_attribute("aria-label") for one in page.locator(".cell").all()]


def test_filters_and_search_narrow_the_matrix(opened, example):
    page = opened(example)
    expect(page.locator(".cell")).to_have_count(23)
    expect(page.locator("#matrix tbody th").first).to_contain_text("prod-east")
    page.locator(".tile.stuck").click()
    page.locator(".tile.held").click()
    assert cells(page) == [
        "db 2.1.0, prod-east, shop, stuck",
        "search 4.0.0, prod-west, search, held",
    ]
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".cell")).to_have_count(23)
    page.get_by_role("searchbox").fill("PROD logging 5.9")
    assert cells(page) == ["logging 5.9.4, prod-east, logging, current, out-of-support"]
    page.get_by_role("searchbox").fill("")
    page.locator("#code").select_option("support-ending")
    assert cells(page) == ["backup 1.4.1, prod-east, backup, behind, support-ending"]
    page.locator("#platform").select_option("4.18")
    expect(page.locator("#shown")).to_have_text("Nothing matches support-ending, 4.18.")


def test_a_cell_opens_its_explanation_its_fixes_and_its_path(opened, example):
    page = opened(example)
    page.get_by_role("button", name="logging 5.9.4").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("is out of support, which ended on 2026-10-31")
    expect(dialog.locator("pre").first).to_have_text(
        """kubectl -n logging patch subscriptions.operators.coreos.com logging --type=merge -p '{"spec":{"channel":"stable-6.0"}}'"""
    )
    dialog.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="db 2.0.0").click()
    expect(dialog.get_by_role("img")).to_have_accessible_name(
        "2.0.0 installed, then 2.1.0, then 2.2.0, then 3.0.0 plan ends"
    )


def test_with_a_keyboard_alone(opened, example):
    page = opened(example)
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator(".cell:focus").count():
            break
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#subject")).to_have_text("backup 1.5.0 in edge")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("button", name="backup 1.5.0, edge")).to_be_focused()


CONTRASTS = """cells => cells.map(cell => {
    const light = colour => colour.match(/\\d+/g).slice(0, 3).map(part => ((part / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
    const ratio = light(getComputedStyle(cell).color) / light(getComputedStyle(cell.parentNode).backgroundColor);
    return Math.max(ratio, 1 / ratio);
})"""


@pytest.mark.parametrize(
    ("scheme", "background"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(18, 22, 28)")]
)
def test_in_light_and_dark_on_a_phone(opened, example, scheme, background):
    page = opened(example, width=360, color_scheme=scheme)
    expect(page.locator("body")).to_have_css("background-color", background)
    assert min(page.locator(".cell > *").evaluate_all(CONTRASTS)) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator(".cell").first.inner_text().split() == ["db", "stuck", "2.1.0"]


def test_a_large_fleet_is_drawn_by_pages_but_printed_whole(opened):
    main = catalog(package("app", "1.0.0"))
    sound, failed = (
        resolver.load_cluster(installed("app", "1.0.0", phase=phase), catalogs=main)
        for phase in ("Succeeded", "Failed")
    )
    clusters = {f"site-{number:03}": sound for number in range(999)} | {"last": failed}
    page = opened(resolver.status(clusters), color_scheme="dark")
    expect(page.locator(".cell")).to_have_count(50)
    assert cells(page)[0] == "app 1.0.0, last, operators, stuck"
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#matrix tbody th").first).to_have_text("site-049")
    page.emulate_media(media="print")
    expect(page.locator(".cell")).to_have_count(1000)
    expect(page.locator("#filters")).to_be_hidden()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_narrowed_report_gives_no_false_all_clear(opened):
    main = catalog(package("app", "1.0.0"))
    failed = resolver.load_cluster(installed("app", "1.0.0", phase="Failed"), catalogs=main)
    clusters = {"a": failed, "b": lambda: resolver.load_cluster("nowhere")}
    page = opened(resolver.status(clusters, since=resolver.status(clusters)))
    expect(page.locator(".tile.stuck b")).to_have_text("1")
    expect(page.locator(".tile.unchecked")).to_have_text("0+ unchecked and all of 1 cluster")
    expect(page.locator("#matrix tbody th")).to_have_text(["bnot checked"])


def test_without_scripts_it_still_says_what_needs_attention(opened, example):
    page = opened(example, java_script_enabled=False)
    expect(page.locator(".list").first).to_contain_text("db 2.1.0 in namespace shop is failing")


def test_names_stay_text_and_secrets_stay_out(opened):
    name = "</script><!--<img src=x onerror=\"document.title='run'\">{{7*7}}"
    secret = {"env": [{"name": "TOKEN", "value": "hunter2"}]}
    objects = [subscription("app", "0.5.0", config=secret), csv("app", "0.5.0")]
    objects += installed(name, "1.0.0", phase="Failed", message=name, namespace="other")
    main = catalog(package("app", "1.0.0"), package(name, "1.0.0"))
    cluster = resolver.load_cluster(objects, catalogs=main)
    page = opened(resolver.status({name: cluster, f"{name}!": lambda: resolver.load_cluster(name)}))
    page.locator(".cell.stuck").click()
    expect(page.locator("#subject")).to_have_text(f"{name} 1.0.0 in {name}")
    assert (page.title(), page.locator("img").count()) == ("Operators of the fleet", 0)
    assert "kubectl" in page.content() and "hunter2" not in page.content()
