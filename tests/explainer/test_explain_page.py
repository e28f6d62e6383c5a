"""The explainer's page, and a notebook's output, in a real browser."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel
from playwright.sync_api import expect, sync_playwright

import minimlir
from minimlir.explainer import stages
from minimlir.lowering.passes import FLAGS, INNER

EXAMPLES = Path(__file__).parents[2] / "examples"
VIEWS = EXAMPLES / "views.mlir"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
MARKUP = "</script><img src=x onerror=alert(1)>"
TENSORS = """#same = affine_map<(i) -> (i)>
func.func @f(%t: tensor<4x6xf32>, %i: index) -> tensor<4x6xf32> {
  %row = tensor.extract_slice %t[%i, 0] [1, 3] [1, 2] : tensor<4x6xf32> to tensor<3xf32>
  %squares = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel"]}
      outs(%row : tensor<3xf32>) {
  ^bb0(%x: f32):
    // A comment is part of no op.
    %y = arith.mulf %x, %x : f32
    linalg.yield %y : f32
  } -> tensor<3xf32>
  %new = tensor.insert_slice %squares into %t[0, 1] [1, 3] [1, 1]
      : tensor<3xf32> into tensor<4x6xf32>
  return %new : tensor<4x6xf32>
}"""
DYNAMIC = """!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
func.func @f(%A: !any, %i: index, %j: index, %n: index) -> !any {
  %block = memref.subview %A[%i, %j] [%n, %n] [1, 1] : !any to !any
  %turned = memref.transpose %block (r, c) -> (c, r) : !any to !any
  %rows = memref.reinterpret_cast %A to offset: [0], sizes: [3, 2], strides: [0, 1]
      : !any to memref<3x2xf32, strided<[0, 1]>>
  return %turned : !any
}"""
CORNER = """func.func @f(%A: memref<24x16xf32>, %B: memref<1000x1000xf32>) {
  %corner = memref.subview %A[21, 13] [3, 3] [1, 1]
      : memref<24x16xf32> to memref<3x3xf32, strided<[16, 1], offset: 349>>
  %wide = memref.subview %B[0, 0] [1000, 1000] [1, 1]
      : memref<1000x1000xf32> to memref<1000x1000xf32, strided<[1000, 1]>>
  return
}"""
CASTS = """func.func @f(%flat: memref<?xf32>, %any: memref<*xf32>, %m: index, %n: index) {
  %square = memref.reinterpret_cast %flat to offset: [0], sizes: [%m, %n], strides: [%n, 1]
      : memref<?xf32> to memref<?x?xf32, strided<[?, 1]>>
  %ranked = memref.cast %any : memref<*xf32> to memref<?x?xf32>
  return
}"""
PRODUCT = """!m = tensor<64x64xf32>
func.func @f(%a: !m, %b: !m, %acc: !m, %x: f32, %i: index) -> (!m, !m, tensor<4x4xf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !m
  %filled = linalg.fill ins(%zero : f32) outs(%empty : !m) -> !m

  %product = linalg.matmul ins(%a, %b : !m, !m) outs(%filled : !m) -> !m
  %new = tensor.insert %x into %product[%i, %i] : !m
  %part = tensor.extract_slice %acc[0, 0] [4, 4] [1, 1] : !m to tensor<4x4xf32>
  %changed = tensor.insert %x into %part[%i, %i] : tensor<4x4xf32>
  return %product, %new, %changed : !m, !m, tensor<4x4xf32>
}"""
CALLEE = """!row = memref<4xf32, strided<[2], offset: 1>>
func.func @f(%A: memref<9xf32>, %i: index) -> f32 {
  %odd = memref.subview %A[1] [4] [2] : memref<9xf32> to !row
  %x = call @at(%odd, %i) : (!row, index) -> f32
  return %x : f32
}
func.func private @at(%row: !row, %i: index) -> f32 {
  %x = memref.load %row[%i] : !row
  return %x : f32
}"""
IS_UNCOVERED = """cells => cells.map(cell => {
  const {x, y, width, height} = cell.getBoundingClientRect();
  return document.elementFromPoint(x + width / 2, y + height / 2) === cell;
})"""
CONTRASTS = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const light = (colour) => [0.2126, 0.7152, 0.0722].reduce(
    (sum, weight, k) => sum + weight * linear(channels(colour)[k] / 255), 0.05);
  const paper = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? paper(element.parentElement) : colour;
  };
  const hasText = (e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.querySelectorAll("body *")]
    .filter((element) => hasText(element) && element.checkVisibility())
    .map((element) => {
      const [a, b] = [light(getComputedStyle(element).color), light(paper(element))];
      return [Math.max(a / b, b / a), element.textContent];
    });
}"""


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
def page(browser, tmp_path):
    """It must ask for no other file than page.html, and raise no error."""
    page, surprises = browser.new_page(viewport={"width": 1400, "height": 850}), []
    url = (tmp_path / "page.html").as_uri()
    page.on("request", lambda request: request.url == url or surprises.append(request))
    page.on("pageerror", lambda error: surprises.append(error))
    page.on("console", lambda message: surprises.append(message.text))
    yield page
    page.close()
    assert not surprises


@pytest.fixture
def show(page, tmp_path):
    def show(program, **bindings):
        (tmp_path / "page.html").write_text(minimlir.explain(program, **bindings).html(), "utf-8")
        page.goto("about:blank")
        page.goto((tmp_path / "page.html").as_uri())

    return show


def pick(page, line):
    page.locator("#source p", has_text=line).first.click()


def step(page, name):
    """Go to a step, and give the text of the lines that it marks."""
    page.locator("#steps span").get_by_text(name, exact=True).first.click()
    return "\n".join(page.locator("#step .own").all_text_contents())


def positions(page, kinds):
    cells = page.locator(f"td:is({kinds}):visible")
    return [int(tip.split()[1]) for tip in cells.evaluate_all("all => all.map(c => c.title)")]


def assert_legible(page):
    contrasts = page.evaluate(CONTRASTS)
    assert len(contrasts) > 20
    assert [each for each in contrasts if each[0] < 4.5] == []


def test_a_view_is_followed_to_assembly_under_its_own_names(page, show):
    show(VIEWS)
    assert "%tile = memref.subview %A[%i, %j]" in step(page, "input")
    for name, comment in ("convert-dialects", "//"), ("LLVM IR", ";"), ("LLVM IR, optimised", ";"):
        marked = step(page, name)
        assert "%tile.offset = " in marked and "%A.aligned" in marked
        assert all(f"{comment} {field}" in marked for field in ("offset", "size 0", "stride 1"))
        assert "@views" not in marked and "ret" not in marked and "!dbg" not in marked
    assert step(page, "assembly")
    pick(page, "return %tile")
    assert "ret" in step(page, "assembly")

    pick(page, "%turned =")
    assert not step(page, "fold-strided-views")
    expect(page.locator("#report")).to_contain_text("%turned was erased as unused in this step")


def test_a_folded_view_keeps_its_arithmetic(page, show):
    show(EXAMPLES / "column.mlir")
    assert "arith.muli %i, %c2" in step(page, "lower-affine")
    expect(page.locator("#step .user")).to_contain_text("%element = memref.load %matrix")
    show(
        EXAMPLES.joinpath("column.mlir")
        .read_text()
        .replace("[2, 1]", "[1, 1]")
        .replace("[8]", "[4]")
    )
    assert not step(page, "fold-strided-views")
    expect(page.locator("#report")).to_contain_text("%view was folded into its users")


def test_tensor_slices_are_drawn_bufferized_and_optimised(page, show):
    show(TENSORS, i=2)
    headings = ["Program", "Bufferization", "Optimiser", "Lowering", "LLVM"]
    expect(page.locator("#steps h4")).to_have_text(headings)
    assert positions(page, ".chosen") == [12, 14, 16]
    assert "%row = memref.subview %t[%i, 0]" in step(page, "one-shot-bufferize")
    expect(page.locator(".remark").first).to_contain_text("cop")
    step(page, "schedule-loops")
    expect(page.locator(".remark")).to_contain_text(["nest on line 4 1. unrolled"])
    pick(page, "%new =")
    assert positions(page, ".chosen") == [1, 2, 3]


def test_examples_are_labelled_and_their_command_changes_them(page, tmp_path):
    def run(command):
        subprocess.run(shlex.split(command), check=True, cwd=tmp_path)
        page.goto((tmp_path / "page.html").as_uri())

    (tmp_path / "a view.mlir").write_text(DYNAMIC)
    run("minimlir-explain 'a view.mlir' --bind j=2 --html page.html")
    expect(page.locator(".example:visible")).to_have_text("Example %A = 6x8, %i = 1, %n = 3")
    assert positions(page, ".chosen") == [10, 11, 12, 18, 19, 20, 26, 27, 28]
    run(page.locator(".command code:visible").text_content().replace("6x8", "4x5"))
    expect(page.locator(".example:visible")).to_have_count(0)
    expect(page.locator(".strides:visible")).to_contain_text("= [5, 1]")
    assert positions(page, ".chosen") == [7, 8, 9, 12, 13, 14, 17, 18, 19]


def test_out_of_bounds_comes_first_and_is_inherited(page, show):
    show(DYNAMIC, A=(4, 6), i=0, j=5, n=2)
    warning = page.locator(".warning:visible")
    expect(warning).to_contain_text("%j + %n - 1 < %A.size1")
    assert warning.bounding_box()["y"] < page.locator(".grid:visible").bounding_box()["y"]
    assert positions(page, ".stray") == [6, 12]  # In the buffer, but past the end of their rows.
    pick(page, "%turned =")
    expect(warning).to_contain_text("it is made from %block")
    assert (positions(page, ".chosen"), positions(page, ".stray")) == ([5, 11], [6, 12])

    show(CORNER.replace("[0, 0]", "[1, 0]"))
    expect(page.locator("h3:visible")).to_contain_text("%wide")
    error = "error: 'memref.subview' op subview last index 1000 is out of bounds"
    expect(warning.last).to_contain_text(error)
    expect(page.locator("#step")).to_contain_text(error)
    assert min(positions(page, ".stray")) == 1000 * 1000


def test_the_key_explains_the_numbers_the_order_and_shared_cells(page, show):
    show(DYNAMIC)
    pick(page, "%rows =")
    expect(page.locator("figcaption:visible")).to_contain_text("drawn in memory order")
    expect(page.locator(".key:visible li")).to_have_text(
        [
            "1element [0, 1] of the view: numbers count in row-major order",
            "0+shared by [0, 0], [1, 0], [2, 0]",
            "1+shared by [0, 1], [1, 1], [2, 1]",
        ]
    )


@pytest.mark.parametrize("width", [390, 900, 1400])
def test_chosen_cells_and_row_labels_are_in_sight(page, show, width):
    page.set_viewport_size({"width": width, "height": 850})
    show(CORNER)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("td.chosen:visible").evaluate_all(IS_UNCOVERED) == [True] * 9
    pick(page, "%wide =")
    grid = page.locator(".grid:visible")
    scrolled = grid.evaluate("grid => { grid.scrollLeft = 9999; return grid.scrollLeft; }")
    assert scrolled or width > 390
    assert grid.locator("th[scope=row]").evaluate_all(IS_UNCOVERED)[:4] == [True] * 4


def test_keys_work_on_load_and_a_reload_keeps_the_selection(page, show):
    show(VIEWS, i=1, j=2)
    title, chosen = page.locator("h3:visible"), page.locator("td.chosen:visible")
    expect(chosen).to_have_text([*"01234567"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(title).to_contain_text("%turned")
    expect(chosen).to_have_text([*"02461357"])
    expect(page.locator("#steps [aria-current=true]")).to_contain_text("fold-strided-views")
    page.keyboard.press("End")
    expect(page.locator("td.shared:visible")).to_have_count(6)
    page.keyboard.press("Shift+ArrowDown")
    expect(page.locator("h2")).to_contain_text("func.return")


def test_every_line_of_an_op_chooses_it(page, show):
    show(TENSORS)
    lines, followed = page.locator("#source p"), page.locator("h2")
    owners = {4: "%squares", 8: "%y", 5: "%squares", 12: "%new", 6: "%squares", 14: "func.func"}
    for number, name in (owners | {10: "%squares"}).items():
        lines.nth(number - 1).click()
        expect(followed).to_contain_text(f"Follow {name} down")
    expect(page.locator("#source .own i")).to_have_text(["4", "5", "6", "10"])


def test_ops_with_one_written_location_are_told_apart(page, show):
    show(DYNAMIC.replace("to !any", "to !any loc(unknown)"))
    pick(page, "%turned =")
    expect(page.locator("h3:visible")).to_contain_text("%turned")
    marked = step(page, "input")
    assert "%turned =" in marked and "%block =" not in marked


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(page, show, scheme):
    page.emulate_media(color_scheme=scheme)
    show(DYNAMIC, A=(4, 6), j=5, n=2)
    step(page, "convert-dialects")
    for line in "%block =", "%turned =", "%rows =", "return":
        pick(page, line)
        assert_legible(page)
    show(TENSORS)
    step(page, "one-shot-bufferize")
    assert_legible(page)


def test_a_large_program_is_shown_in_fewer_steps_or_refused(page, show, monkeypatch):
    monkeypatch.setattr(stages, "_MOST_OPS_IN_DETAIL", 1)
    show(VIEWS)
    expect(page.locator("#steps span", has_text="several steps")).to_have_count(2)
    monkeypatch.setattr(stages, "_MOST_OPS", 10)
    show(VIEWS)
    expect(page.locator("#step")).to_contain_text("the page follows at most 10 ops")


def test_text_stays_text_and_a_failed_lowering_says_why(page, show, tmp_path):
    path = tmp_path / "<s>&amp;.mlir"
    path.write_text(f"""// {MARKUP}
        func.func @"{MARKUP}"(%A: memref<?xf32>, %t: tuple<f32>) -> memref<4xf32> {{
          %v = memref.cast %A {{note = "{MARKUP}"}} : memref<?xf32> to memref<4xf32>
          return %v : memref<4xf32>
        }}""")
    show(path)
    expect(page.locator("h1")).to_have_text(str(path))
    expect(page.locator("#step")).to_contain_text("cannot be lowered to LLVM")
    assert MARKUP in step(page, "input")
    expect(page.locator("h3")).to_contain_text(MARKUP)
    expect(page.locator(".command")).to_contain_text(path.name)
    expect(page.locator("img, s")).to_have_count(0)


def test_example_values_fit_the_buffer(page, show):
    show(CASTS)
    for line, elements in ("%square =", 9), ("%ranked =", 48):
        pick(page, line)
        assert len(positions(page, ".chosen")) == elements and not positions(page, ".stray")
    show(CASTS, flat=(8,), m=3, n=3)
    assert positions(page, ".stray") == [8]
    expect(page.locator(".needs:visible").last).to_contain_text("more memory than %flat")


def test_a_copy_names_its_operand_and_the_line_that_needs_it(page, show):
    show(PRODUCT)
    step(page, "one-shot-bufferize")
    whole, part = page.locator(".remark").all_text_contents()
    assert "a copy of %product, since its old value is still needed on line 11" in whole
    assert "a copy of %part, since it lies in %acc, which is an argument" in part


def test_a_fused_nest_is_the_products_and_shows_its_schedule(page, show):
    show(PRODUCT)
    pick(page, "%filled =")
    of_fill = step(page, "schedule-loops")
    pick(page, "%product =")
    assert "scf.for" in step(page, "schedule-loops") and "scf.for" not in of_fill
    expect(page.locator(".remark.own")).to_contain_text("Schedule of the nest on line 7")
    expect(page.locator(".remark.own")).to_contain_text(re.compile(r"\n\d\. vectorised the loop"))
    assert all(entry.summary for entry in (FLAGS | INNER).values())


def test_a_step_opens_on_its_work_and_reaches_every_marked_line(page, show):
    show(PRODUCT)
    pick(page, "%product =")
    step(page, "convert-dialects")
    own = page.locator("#step .own")

    def in_sight():
        return {n for n, is_seen in enumerate(own.evaluate_all(IS_UNCOVERED)) if is_seen}

    texts, seen = own.all_text_contents(), in_sight()
    assert any("llvm.fmul" in texts[n] or "llvm.load" in texts[n] for n in seen)
    groups = int(page.locator("#place").text_content().split()[-1])
    for _ in range(groups):
        page.keyboard.press("n")
        seen |= in_sight()
    assert groups > 1 and 0 in seen and len(seen) > len(in_sight())


def test_a_view_is_followed_into_a_callee(page, show):
    show(CALLEE)
    step(page, "fold-strided-views")
    assert "memref.load %A" in "".join(page.locator("#step .user").all_text_contents())


def test_the_numpy_line_is_in_sight_and_keys_outlast_a_click_on_the_picture(page, show):
    page.set_viewport_size({"width": 1280, "height": 800})
    show(DYNAMIC)
    assert page.locator(".numpy:visible dd").evaluate_all(IS_UNCOVERED) == [True]
    page.locator("td.chosen:visible").first.click()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#followed")).to_contain_text("%turned")


@pytest.mark.parametrize("program", [DYNAMIC, CASTS, TENSORS, VIEWS.read_text()])
def test_every_command_that_is_offered_runs(page, tmp_path, program):
    (tmp_path / "it's.mlir").write_text(program)
    words = ["minimlir-explain", "it's.mlir", "--html", "page.html"]
    subprocess.run(words, check=True, cwd=tmp_path)
    page.goto((tmp_path / "page.html").as_uri())
    commands = {*page.locator(".command code").all_text_contents()}
    for command in commands:
        subprocess.run(shlex.split(command), check=True, cwd=tmp_path)
    text = minimlir.explain(program).text()
    calls = {*re.findall(r"minimlir\.explain\(.*", text)}
    for call in calls:
        again = eval(call, {"minimlir": minimlir, "program": program}).text()
        assert again.count("drawn with") < text.count("drawn with")
    assert len(commands) == len(calls) > 0


def test_a_jupyter_kernel_gives_cards_that_any_theme_can_show(page):
    manager, client = start_new_kernel(kernel_name="python3")
    messages = []
    try:
        code = f"import minimlir\nminimlir.explain({DYNAMIC!r}, A=(4, 6), j=5, n=2)"
        client.execute_interactive(code, output_hook=messages.append, timeout=60)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    (data,) = (m["content"]["data"] for m in messages if m["msg_type"] == "execute_result")
    call = "minimlir.explain(program, A=(4, 6), i=1, j=5, n=2)"
    assert call in data["text/plain"] and "<script" not in data["text/html"]
    for theme in "color: #000; background: #fff", "color: #fff; background: #111":
        page.set_content(f'<body style="{theme}">{data["text/html"]}')
        assert_legible(page)
    expect(page.locator(".command code").first).to_have_text(call)
    expect(page.locator(".warning")).to_have_count(2)
    expect(page.locator(".key")).to_have_count(3)
    assert positions(page, ".stray") == [12, 18] * 2
