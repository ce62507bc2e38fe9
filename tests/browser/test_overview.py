"""What the overview shows of a stream in trouble, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

import panels
from pupils import as_text, start_learning, taught, world

HOSTILE = "<b>`sly`</b>" + "x" * 80


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_a_stream_above_alpha_is_never_green_and_its_incident_is_listed(start, visit, width, scheme):
    api = start(audit={"rate": 1}, streams={"sales": {}, "support": {}}, segments={"topic": ["crisis"]})
    api.import_pairs(panels.pairs(300, stream="sales") + panels.pairs(300, 1, stream="support"))
    page = visit(api, "/", viewport={"width": width, "height": 800}, color_scheme=scheme)
    expect(page).to_have_title("Overview · mc3d")
    expect(page.locator("h1 .pill.good")).to_have_text("calibrated")

    api.traffic([pair | {"model_a": HOSTILE} for pair in panels.pairs(400, 2, stream="support", flip=0.3)])
    page.reload()
    expect(page).to_have_title("Risk above α (support) · Overview · mc3d")
    expect(page.locator("h1")).to_contain_text("support")
    expect(page.locator("h1 .pill").first).to_have_class("pill bad")
    expect(page.locator("h1 .good")).to_have_count(0)
    expect(page.locator("#condition p").first).to_contain_text(f"{api.status('support')['risk']['estimate']:.1%}")
    expect(page.locator("#condition")).to_contain_text(HOSTILE)
    expect(page.locator("#flagged")).to_contain_text(HOSTILE)
    expect(page.locator("#segments")).to_contain_text("topic=other above α")

    for later in (600, 1200):
        api.check("support", later=later)
    api.runtime.store.write(lambda _: None).result()  # Waits for the readings to be stored.
    page.reload()
    expect(page.locator("#incidents")).to_contain_text("Alarm: the audits showed too many errors")
    expect(page.locator("#incidents")).to_contain_text("not yet")
    assert page.locator("#risk-history path.above").bounding_box()["width"] > 0
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_gain_from_learning_is_a_figure_that_fits_a_phone(start, visit):
    api = start_learning(start, calibration={"window": 200, "minimum": 50})
    page = visit(api, "/", viewport={"width": 360, "height": 800})
    expect(page.locator("#learning .figure")).to_have_text("No head")
    api.import_pairs(as_text(world(np.random.default_rng(0), 50)))
    head = taught(api)["head"]
    page.reload()
    gain = head["acceptance"] - head["acceptance_without"]
    expect(page.locator("#learning .figure")).to_have_text(f"+{100 * gain:.1f} points")
    expect(page.locator("#calibrations")).to_contain_text("learning, head 1 active")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
