"""The review desk and the overview, in a real Chromium."""

import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from playwright.sync_api import expect

from mc3d.daemon.web.pages.sign_in import owners_link

import panels
from browsing import choose, on_show, settle, until
from generated_conversations import generate, in_order
from harness import as_owner, bearer, eventually, query, secret_of, tokens
from reviewing import BETTER, WORSE, id_of, record_of, side, spoken, unsure

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script></div><b>{{ 7*7 }}</b> &amp;'


def test_labels_by_keyboard_alone_are_stored_the_right_way_round_and_start_a_calibration(start, visit, tmp_path):
    api = start(
        tokens=tokens(tmp_path, ann="review", admin="admin"),
        calibration={"window": 30, "minimum": 15},
        drift={"check_every": "0.2s"},
    )
    api.http.headers.update(bearer("admin"))
    pairs = {pair["id"]: pair for pair in spoken(30, model_a="secret-bot")}
    api.judge(list(pairs.values()))
    page = visit(api, "/review", secret_of("ann"))
    expect(page.locator("#question")).to_contain_text("relevant, coherent and helpful")
    assert "secret" not in page.content() + str(page.context.cookies())
    cards = [choose(page) for _ in range(15)]
    eventually(lambda: api.triggers() == ["initial"])
    cards += [choose(page) for _ in range(15)]
    expect(page.locator("#empty")).to_be_visible()
    eventually(lambda: api.history()[0]["n"] == 30)
    assert {card["left"] == pairs[id_of(card)]["response_a"] for card in cards} == {True, False}
    for pair in pairs.values():
        labels = record_of(api, pair)["labels"]
        assert [(label["label"], label["by"]) for label in labels] == [(pair["label"], "ann")]


def test_two_browsers_never_get_the_same_pair_and_one_that_leaves_frees_its_own(start, visit):
    api = start()
    api.judge(pairs := spoken(14))
    ann, bo = visit(api, "/review", "ann"), visit(api, "/review", "bo")
    labelled = [id_of(choose(page)) for _ in range(5) for page in (ann, bo)]
    eventually(
        lambda: (
            query(api.store, "select count(lease) from tasks where state = 'open'") == [(4,)]
            and api.count("labels") == 10
        )
    )
    bo.goto(api.url + "/")
    labelled += [id_of(choose(ann)) for _ in range(4)]
    assert sorted(labelled) == sorted(pair["id"] for pair in pairs)


def test_tie_skip_undo_the_flag_and_a_note(start, visit):
    api = start()
    api.judge(spoken(3))
    page = visit(api, "/review", "ann")
    first = choose(page, WORSE)
    eventually(lambda: api.count("labels"))
    page.keyboard.press("u")
    expect(page.locator("#left")).to_have_text(first["left"])
    page.keyboard.press("b")
    page.keyboard.press("n")
    page.keyboard.type("tsub 12")
    page.keyboard.press("Enter")
    on_show(page)
    page.keyboard.press("t")
    skipped = on_show(page)
    page.keyboard.press("s")
    assert choose(page) != skipped
    page.click("#revisit")
    assert id_of(on_show(page)) == id_of(skipped)
    outcomes = api.http.get("/v1/outcomes/with-text").json()["outcomes"]
    tied = [outcome for outcome in outcomes if outcome["id"] == id_of(first)][-1]
    [note] = tied["notes"]
    assert (tied["verdict"], tied["both_bad"], note["reviewer"], note["note"]) == ("tie", True, "ann", "tsub 12")
    assert tied[f"response_{note['reply_2'].lower()}"] == first["right"]


def test_a_double_click_or_a_held_key_labels_one_pair(start, visit):
    api = start()
    api.judge(spoken(5))
    page = visit(api, "/review", "ann")
    on_show(page)
    page.dblclick("[data-action=left]", delay=150)
    on_show(page)
    page.keyboard.down("ArrowRight")
    on_show(page)
    page.keyboard.down("ArrowRight")
    expect(page.locator("#progress")).to_have_text("2 done · 3 waiting")
    assert api.count("labels") == 2


def test_a_lost_connection_loses_no_label_and_doubles_none(start, visit):
    api = start()
    api.judge(spoken(4))
    page = visit(api, "/review", "ann")
    on_show(page)
    page.route("**/answers", lambda route: route.fetch() and route.abort())  # It arrives, and the reply is lost.
    first = choose(page)
    until(page, lambda: api.count("labels"))
    page.unroute_all(behavior="wait")
    page.context.set_offline(True)
    second = choose(page)
    expect(page.locator("#problem")).to_contain_text("No connection")
    profile = page.context
    page.close()
    profile.set_offline(False)
    page = profile.new_page()
    page.goto(api.url + "/review")
    settle(page)
    assert [len(record_of(api, {"id": id_of(card)})["labels"]) for card in (first, second)] == [1, 1]


def test_five_dimensions_two_reviewers_and_a_ruling(start, visit):
    api = start(review={"reviewers": 2, "dimensions": "all"})
    api.judge(pairs := spoken(1))
    for name, quality in (("ann", BETTER), ("bo", WORSE)):
        page = visit(api, "/review", name)
        choose(page, WORSE)
        page.keyboard.press("u")
        for question in ("relevant to", "specific", "common sense", "empathy"):
            expect(page.locator("#question")).to_contain_text(question)
            choose(page)
        choose(page, quality)
        expect(page.locator("#empty")).to_be_visible()
    page.goto(api.url + "/review/disputes")
    expect(page.locator(f"#votes-{side(on_show(page))}")).to_contain_text("ann chose this")
    expect(page.locator("#final")).to_be_visible()
    choose(page)
    truth, outcome = pairs[0]["label"], eventually(lambda: record_of(api, pairs[0])["outcome"])
    assert (outcome["source"], outcome["verdict"]) == ("person", truth)
    assert list(record_of(api, pairs[0])["labels"][1]["dimensions"].values()) == [truth] * 4
    page.goto(api.url)
    expect(page.locator("#agreement")).to_contain_text("empathy")


def test_any_text_is_shown_as_text_and_stays_in_its_box(start, visit):
    api = start()
    code = "```py\n" + "    x = 1  # " + "y" * 400 + "\n" + "    call(me);\n" * 3600 + "```"
    context = [{"role": HOSTILE, "content": "\u202eكيف تجد يومك"}, {"role": "user", "content": HOSTILE}]
    api.judge(spoken(1, context=context, response_a=HOSTILE, response_b=code))
    page = visit(api, "/review", HOSTILE, viewport={"width": 380, "height": 700})
    assert HOSTILE.replace("&amp;", "&") in on_show(page).values()
    expect(page.locator("pre")).to_have_text(code[6:-3])
    assert (page.title(), page.locator("main img, main script, main b").count()) == ("Review · mc3d", 0)
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    expect(page.locator("#context .text").first).to_have_css("unicode-bidi", "plaintext")
    expect(page.locator("[data-action=tie]")).to_be_in_viewport()
    page.keyboard.press("r")
    assert sorted(on_show(page).values()) == sorted([HOSTILE, code])
    assert page.evaluate("document.documentElement.scrollWidth") == 380


@pytest.mark.parametrize("seed", range(8))
def test_every_piece_of_a_conversation_but_the_thoughts_is_on_the_page(start, visit, seed):
    api, made = start(), generate(seed)
    api.judge(unsure(1, **made.pair))
    page = visit(api, "/review", "ann")
    replies = on_show(page).values()
    assert in_order([*made.context_words, *made.reference_words], page.inner_text("#pair"))
    assert all(any(in_order(words, reply) for reply in replies) for words in made.reply_words.values())
    assert page.is_visible("#reference-card") == bool(made.reference_words)
    assert not any(word in page.content() for word in made.thought_words)


def test_a_form_on_another_origin_cannot_act_for_a_reviewer(start, visit):
    api = start()
    page = visit(api, "/review", "ann")
    Path("index.html").write_text(f'<form method="post" action="{api.url}/sign-out"><button>Go</button></form>')
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        with page.expect_navigation() as posted:
            page.click("button")
        page.goto(api.url + "/review")
        expect(page.locator("#desk")).to_have_attribute("data-reviewer", "ann")
        page.context.close()
        other.shutdown()
    assert posted.value.status == 403


def test_the_overview_shows_the_daemons_own_figures_and_asks_no_other_host(start, visit):
    api = start(audit={"rate": 0.5}, streams={"other": {}})
    page, requested = visit(api, "/"), []
    expect(page.locator("#risk")).to_contain_text("Not measured")
    api.import_pairs(panels.pairs(200))
    api.traffic(spoken(300, 1, model_a=HOSTILE, model_b="plain"))
    api.judge(unsure(7))
    api.check(later=600)
    page.on("request", lambda request: requested.append(request.url))
    page.reload()
    status, [best, _] = api.status(), api.http.get("/v1/leaderboard").json()["models"]
    risk, rate = status["risk"], best["rating"]
    expect(page.locator("#risk")).to_contain_text(f"{risk['lower']:.1%} to {risk['upper']:.1%}")
    expect(page.locator("#acceptance .figure")).to_have_text(f"{status['traffic']['acceptance']:.1%}")
    expect(page.locator("#leaderboard tr").nth(1)).to_contain_text(f"{rate['lower']:.1%} to {rate['upper']:.1%}")
    expect(page.locator("#leaderboard")).to_contain_text(HOSTILE)
    expect(page.locator("#calibrations")).to_contain_text("import")
    expect(page.locator("#drift path.series")).to_have_count(3)
    assert all(url.startswith(api.url) for url in requested)


def test_the_owner_follows_the_link_gives_a_name_and_labels(start, visit):
    api = start(tokens=[])
    api.http.headers.update(as_owner())
    api.judge(spoken(2))
    page = visit(api, owners_link("", api.service.reloader._credentials))
    page.click("nav >> text=Review")
    page.fill("input:focus", "ann")
    page.keyboard.press("Enter")
    choose(page)
    assert until(page, lambda: query(api.store, "select reviewer from labels")) == [("ann",)]
