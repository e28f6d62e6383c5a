"""The explainer's page, in a real browser."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

VIEWS = Path(__file__).parents[2] / "examples" / "views.mlir"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("chromium is not installed")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, chromium_sandbox=not is_root, args=QUIET
        )


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a program, which must ask for no other file and raise no error."""
    out, page, surprises = tmp_path / "page.html", browser.new_page(), []
    page.on("request", lambda request: request.url == out.as_uri() or surprises.append(request))
    page.on("pageerror", lambda error: surprises.append(error))
    page.on("console", lambda message: surprises.append(message.text))

    def show(*arguments):
        subprocess.run(["minimlir-explain", *arguments, "--html", out], check=True)
        page.goto(out.as_uri())
        return page

    yield show
    page.close()
    assert not surprises


def test_an_op_is_chosen_by_mouse_or_keyboard(show):
    page = show(VIEWS, "--bind", "i=1", "--bind", "j=2")
    title, chosen = page.locator("h3:visible"), page.locator("td.chosen:visible")
    expect(chosen).to_have_text([*"01234567"])
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(title).to_contain_text("%turned")
    expect(chosen).to_have_text([*"02461357"])
    page.get_by_role("tab", name="%odd =").click()
    expect(chosen).to_have_count(24)
    page.keyboard.press("End")
    expect(page.locator("td.shared:visible")).to_have_count(6)


def test_steps_of_the_lowering_mark_their_changes(show):
    page = show(VIEWS)
    page.get_by_role("tab", name="input").click()
    expect(page.locator("ins:visible, del:visible")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    expect(page.locator("del:visible", has_text="memref.subview")).to_have_count(3)
    expect(page.locator("ins:visible", has_text="llvm.func @views")).to_have_count(1)


def test_text_stays_text_and_a_failed_lowering_says_why(show, tmp_path):
    path = tmp_path / "<b>&amp;.mlir"
    path.write_text(f"""// {MARKUP}
        func.func @"{MARKUP}"(%A: memref<4xf32>, %t: tensor<2xf32>) {{
          %v = memref.cast %A {{note = "{MARKUP}"}} : memref<4xf32> to memref<?xf32>
          return
        }}""")
    page = show(path)
    expect(page.locator("h1")).to_have_text(str(path))
    expect(page.locator("h3")).to_contain_text(MARKUP)
    expect(page.locator("img, b")).to_have_count(0)
    page.get_by_role("tab", name="error").last.click()
    expect(page.locator(".diff:visible")).to_contain_text("cannot be lowered to LLVM")
