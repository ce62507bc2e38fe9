"""The auditor's report, on paper."""

import re

import pytest

from mc3d.cli.output.report import render
from mc3d.daemon.records.evidence import Report

import panels

A4_POINTS = (595, 842)
PRINTED_WIDTH = round((210 - 2 * 16) / 25.4 * 96)
"""The pixels between the margins of an A4 page."""

CUT_OFF = """() => [...document.querySelectorAll('body, body *')]
    .filter(element => element.getBoundingClientRect().right > innerWidth + 1
        || (element.clientWidth && element.scrollWidth > element.clientWidth + 1))
    .map(element => element.outerHTML.slice(0, 80))"""


def test_a_report_prints_whole_on_a4(chromium, start):
    stream, value, url = "s" * 60, "v" * 100, "https://tickets.example/browse?" + "id0123456789" * 25
    api = start(streams={stream: {}}, audit={"rate": 1}, segments={"topic": [value]}, guarantee="high_probability")
    api.import_pairs(panels.pairs(200, stream=stream))
    api.traffic(pairs := [pair | {"topic": value} for pair in panels.pairs(100, 1, stream=stream, flip=0.4)])
    api.label([pair | {"label": "tie"} for pair in pairs[:10]])
    api.post("/v1/calibrations/1/rollback", {"by": "b" * 80, "reason": f"See {url}"})

    with chromium.new_context(viewport={"width": PRINTED_WIDTH, "height": 1000}) as profile:
        page = profile.new_page()
        page.set_content(render(Report.model_validate(api.http.get("/v1/report").json())))
        page.emulate_media(media="print")
        assert url in page.inner_text("body")
        assert page.evaluate(CUT_OFF) == []
        pdf = page.pdf(prefer_css_page_size=True)
    sizes = {tuple(map(float, size)) for size in re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", pdf)}
    assert list(sizes) == [pytest.approx(A4_POINTS, abs=1)]
