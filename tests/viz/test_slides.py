"""The walkthrough, driven in headless Chromium."""

import re

import pytest

import autograd as ag
from autograd import Value, nn


@pytest.fixture
def show(page, tmp_path):
    def open_page(walkthrough):
        walkthrough.save(file := tmp_path / "steps.html")
        page.goto(file.as_uri())
        return page

    return open_page


def slide(page):
    return " ".join(page.locator("section:visible").inner_text().split())


def visible(page, selector):
    return page.locator(f"{selector} text:visible").all_text_contents()


def box(page, name):
    return page.locator(".node", has_text=re.compile(f"^\\s*{name} = "))


def every_slide(page):
    count = page.locator("section").count()
    slides = []
    for _ in range(count):
        slides.append((slide(page), visible(page, ".node.current"), visible(page, ".edge.current")))
        page.keyboard.press("ArrowRight")
    return slides


def test_the_whole_story(show, page, two_outputs):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(ag.walkthrough(two_outputs.loss, lr=two_outputs.lr))
    assert "0.5945" not in visible(page, ".node") and not visible(page, ".edge")
    given, *slides, update = every_slide(page)
    assert len(requests) == 1

    assert "w1 = 0.15" in given[0] and len(slides) == 11 + 1 + 28
    assert slides[1][1] == ["h₁ = σ(z₁)", "0.5945"] and "σ(0.3825) = 0.5945" in slides[1][0]
    assert "The loss" in slides[10][0] and "= 0.3037" in slides[10][0]
    first, second = [each for each in slides[11:] if each[1][0].startswith("h₁")]
    assert "0.1374 × 0.4 = 0.05497" in first[0] and "1 to come" in first[0]
    assert (first[1][-1], first[2]) == ("grad 0.05497", ["× 0.4"])
    assert "0.05497 + (−0.01784) = 0.03713" in second[0] and second[1][-1] == "grad 0.03713"
    assert "w5 0.0817 0.4 → 0.3592" in update[0] and "from 0.3037 to 0.2859" in update[0]
    assert page.locator("section:visible tr").count() == 1 + 12


def test_buttons_keys_and_play(show, page, one_output):
    page.clock.install()
    status = show(ag.walkthrough(one_output.loss)).locator("#status")
    start = visible(page, "svg")

    def press(name):
        page.get_by_role("button", name=name, exact=True).click(force=True)
        return int(status.inner_text().split()[1])

    assert [press(name) for name in ("Back", "Next", "Next", "Back")] == [1, 2, 3, 2]
    page.keyboard.press("ArrowLeft")
    assert press("Play") == 2
    page.clock.run_for(4000)
    assert (paused := press("Pause")) > 2
    page.clock.run_for(4000)
    assert press("Play") == paused + 1
    page.clock.run_for(100_000)
    assert status.inner_text() == "Step 29 of 29 · Result" and "Play" in page.inner_text("nav")
    page.keyboard.press("Home")
    assert sorted(visible(page, "svg")) == sorted(start)


def test_a_click_jumps_to_a_nodes_steps(show, one_output):
    page = show(ag.walkthrough(one_output.loss))
    box(page, "h₂").click()
    assert slide(page).startswith("Work out h2")
    box(page, "h₂").click()
    assert slide(page).startswith("Back along z3 → h2")
    box(page, "z₃").click()
    assert "cancels" in slide(page)
    box(page, "w₁₁").press("Enter")
    assert slide(page).endswith("= −0.05223")


def test_on_a_phone_the_lit_box_is_in_sight_and_the_page_never_scrolls_sideways(show, two_outputs):
    page = show(ag.walkthrough(two_outputs.loss, lr=0.5))
    page.set_viewport_size({"width": 375, "height": 700})
    for _ in range(41):
        page.keyboard.press("ArrowRight")
        lit = page.locator(".node.current").first.bounding_box()
        assert 0 <= lit["x"] <= 375 - lit["width"] and lit["width"] > 50
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_several_share_a_page_and_a_still_stands_in_without_frames(page, one_output):
    inline = ag.walkthrough(one_output.loss)._repr_html_()
    page.set_content(inline + inline)
    first, second = (page.frame_locator("iframe").nth(i) for i in range(2))
    second.locator("#next").click()
    page.keyboard.press("ArrowRight")
    assert [frame.locator("#status").inner_text()[:6] for frame in (first, second)] == [
        "Step 1",
        "Step 3",
    ]
    assert page.locator("img:visible").count() == 0
    page.evaluate("document.querySelector('iframe').remove()")
    assert page.locator("img:visible").count() == 1


def test_labels_are_shown_as_typed(page, awkward_labels):
    labels = [*awkward_labels, "</script><script>throw 1", "' onload='throw 1", "$style"]
    page.set_content(ag.walkthrough(ag.sum([Value(1, label) for label in labels]))._repr_html_())
    text = page.frame_locator("iframe").locator("section:visible").inner_text()
    assert all(label in text for label in labels)


@pytest.mark.parametrize("widths, rows", [([8, 8, 1], 1), ([40, 40, 1], 1), ([3, 1], 60)])
def test_a_folded_network_can_be_stepped_through(show, widths, rows):
    model = nn.MLP(2, widths, activation="tanh", seed=0)
    loss = ag.mean([nn.mse(model([i / 60, 1]), 1) for i in range(rows)])
    page = show(ag.walkthrough(loss, lr=0.01))
    assert "Folded" in slide(page)
    lit = page.evaluate(
        "slides.map((_, i) => (show(i), graph.querySelectorAll('.current').length))"
    )
    assert all(lit[1:-1]) and "now falls" in slide(page)


def test_a_long_chain_ends_at_the_exact_gradient(show):
    y = x = Value(0.5, "x")
    for _ in range(3000):
        y = y + x
    page = show(ag.walkthrough(y))
    assert "grad 3001" in [each[1][-1] for each in every_slide(page)]


def test_what_the_update_moves(one_output):
    def moved(**options):
        table = ag.walkthrough(one_output.loss, lr=2, **options).html().partition("<table>")[2]
        return table.count("<tr>") - 1, "<var>x</var>" in table

    assert moved() == (9, False) and moved(params=["x1", "w11"]) == (2, True)


def test_an_undefined_gradient_makes_no_update():
    html = ag.walkthrough(Value(0, "x").sqrt(), lr=1).html()
    assert "has no finite slope" in html and "no update can be made" in html


@pytest.mark.parametrize(
    "options, words",
    [({"lr": 0}, "above 0"), ({"params": ["L"]}, "leaves"), ({"params": [Value(1)]}, "none of")],
)
def test_bad_options(options, words):
    with pytest.raises(ValueError, match=words):
        ag.walkthrough(Value(1) * 2, **options)


@pytest.mark.parametrize("width", [390, 900, 1366])
def test_no_slide_is_cut_off_at_the_side(page, width):
    loss = nn.cross_entropy(nn.MLP(2, [3, 3], seed=1)([1, -2]), 1)
    page.set_viewport_size({"width": width, "height": 768})
    page.set_content(ag.walkthrough(loss).html())
    overflows = page.evaluate("""slides.map((_, i) => {
        show(i);
        return find("slides").scrollWidth - find("slides").clientWidth;
    })""")
    assert len(overflows) == 55 and max(overflows) == 0
