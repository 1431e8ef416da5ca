"""`evaluate models` on a trained denoiser, and its report in headless Chromium."""

import csv
import json
import os
import shutil

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

# Chromium otherwise calls home while it starts.
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
SKIPPED = "vad: there are no <RTTM> labels"
ODD_ID = "=1+1 \"$x\" <img src=x onerror='alert(1)'> & <!--<script>"
ODD_TEXT = "</script></text><b>$x"


@pytest.fixture(scope="module")
def model(run, dataset, tiny_recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "gan"
    run("train-gan", "--data", dataset, "--recipe", tiny_recipe, "--out", out)
    return out


@pytest.fixture(scope="module")
def command(dataset, model):
    metrics = ["--metrics", "pesq_wb,stoi,estoi,si_sdr"]
    return ["models", "--data", dataset, "--model", model, "--skipped", SKIPPED, "--keep-audio", *metrics]


@pytest.fixture(scope="module")
def report(run, command, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    run("evaluate", *command, "--out", out)
    return out


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error, dialog or request beyond its own file."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda it: it.url.startswith("data:") or it.is_navigation_request() or faults.append(it.url))
    yield page
    page.close()
    assert faults == []


def read_scores(folder):
    with (folder / "scores.csv").open(newline="") as table:
        return list(csv.DictReader(table))


def write_noisy_copies(root, folder, ids, seconds):
    """clean/, noisy/ and better/, in which every id is a link to one recording."""
    speech = soundfile.read(root / "demo/speech/allison/agent-alreadyon.ogg")[0]
    speech = 0.5 * np.resize(speech[4_000:], int(16_000 * seconds))
    noise = np.random.default_rng(0).standard_normal(speech.size)
    for name, level in [("clean", 0), ("noisy", 0.05), ("better", 0.01)]:
        soundfile.write(folder / f"{name}.wav", speech + level * noise, 16_000)
        (folder / name).mkdir()
        for id_ in ids:
            os.link(folder / f"{name}.wav", folder / name / f"{id_}.wav")
    return ["--clean", folder / "clean", "--noisy", folder / "noisy", "--out", folder / "out"]


def test_kept_audio_is_what_was_scored(report):
    rows = read_scores(report)
    assert {row["system"] for row in rows} == {"noisy", "gan"}
    for row in rows:
        clean, output = (
            soundfile.read(report / "audio" / name / f"{row['id']}.wav")[0] for name in ("clean", row["system"])
        )
        explained = np.corrcoef(clean, output)[0, 1] ** 2
        assert float(row["si_sdr"]) == pytest.approx(10 * np.log10(explained / (1 - explained)), abs=0.01)
    mean = json.loads((report / "summary.json").read_text())["systems"]["gan"]["stoi"]["mean"]
    assert mean == pytest.approx(np.mean([float(row["stoi"]) for row in rows if row["system"] == "gan"]), abs=1e-5)


def test_a_rerun_leaves_the_manifest_alone(run, command, report):
    written = (report / "manifest.json").stat().st_mtime_ns
    assert "up to date" in run("evaluate", *command, "--restart", "--out", report).stdout
    assert (report / "manifest.json").stat().st_mtime_ns == written


def test_the_report_says_that_splits_share_speakers(run, small_corpus, model, tmp_path):
    speech, noise = small_corpus / "speech" / "carlo", small_corpus / "noise"
    run("featurize", "--speech", speech, "--noise", noise, "--out", tmp_path / "data")
    run("evaluate", "models", "--data", tmp_path / "data", "--model", model, "--out", tmp_path / "out")
    assert "by utterance" in (tmp_path / "out/index.html").read_text().split("</header>")[0]


def test_the_page_opens_with_the_verdict_and_shows_training(page, report):
    page.goto((report / "index.html").as_uri())
    expect(page.locator("h1")).to_be_in_viewport()
    expect(page.locator("h1")).to_contain_text("gan")
    expect(page.locator("#verdict")).to_contain_text(SKIPPED)
    expect(page.locator("#training figcaption", has_text="loss").first).to_be_visible()
    page.locator("#plots").get_by_role("button", name="SI-SDR").click()
    expect(page.locator("#plots .panel:visible svg").first).to_contain_text("SI-SDR (dB)")


def test_the_table_sorts_by_number(page, report):
    page.goto((report / "index.html").as_uri())
    scores = sorted(float(row["si_sdr"]) for row in read_scores(report))
    column = page.locator("#utterances th").all_inner_texts().index("SI-SDR (dB)")
    for wanted in (scores, scores[::-1]):
        page.locator("#utterances th button").nth(column).click()
        shown = page.locator(f"#utterances td:nth-child({column + 1})").all_inner_texts()
        assert [float(text) for text in shown] == pytest.approx(wanted[:20], abs=0.0051)


def test_a_clip_plays_and_switches_system_at_the_same_position(page, report):
    page.goto((report / "index.html").as_uri())
    case = page.locator(".case").first
    clean, _, gan = case.locator("audio").all()
    assert case.locator("img").evaluate_all("images => images.map(image => image.naturalHeight)") == [160] * 3
    case.get_by_role("button", name="Play").click()
    # It pauses from within the page, so that a slow machine cannot let the clip run out first.
    position_s = gan.evaluate(
        """audio => new Promise(done => audio.ontimeupdate = () => {
            if (audio.currentTime > 0.2) { audio.pause(); done(audio.currentTime); }
        })"""
    )
    case.get_by_role("button", name="clean").click()
    expect(clean).not_to_have_js_property("played.length", 0)
    assert clean.evaluate("audio => audio.played.start(0)") == pytest.approx(position_s, abs=0.05)
    expect(gan).to_have_js_property("paused", True)


def test_the_page_follows_the_theme_and_fits_a_phone(page, report):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((report / "index.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for scheme, text_is_lighter in [("light", False), ("dark", True)]:
        page.emulate_media(color_scheme=scheme)
        fill = page.locator("svg text").first.evaluate("text => getComputedStyle(text).fill")
        ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
        text, background = (sum(map(int, colour[4:-1].split(","))) for colour in (fill, ground))
        assert (text > background) == text_is_lighter and abs(text - background) > 300


def test_users_text_stays_text(page, run, root, tmp_path):
    flags = write_noisy_copies(root, tmp_path, [ODD_ID, "plain"], seconds=1)
    with (tmp_path / "about.csv").open("w", newline="") as table:
        csv.writer(table).writerows([["id", ODD_TEXT], [ODD_ID, ODD_TEXT], ["plain", "<i>"]])
    system = "<u>'$y\""
    run(
        "evaluate",
        "enhance",
        *flags,
        "--enhanced",
        f"{system}={tmp_path}/better",
        "--conditions",
        tmp_path / "about.csv",
    )
    page.goto((tmp_path / "out/index.html").as_uri())
    expect(page.locator("h1")).to_contain_text(system)
    assert ODD_ID in page.locator(".case h3").all_text_contents()
    assert {ODD_ID, ODD_TEXT, system} <= set(page.locator("#utterances td").all_text_contents())
    assert page.locator("main b, main i, main u, img[onerror]").count() == 0


def test_ten_thousand_utterances_make_a_page_under_20_mb(page, run, root, tmp_path):
    flags = write_noisy_copies(
        root, tmp_path, [f"a-rather-long-utterance-id-{n:05}" for n in range(10_000)], seconds=0.05
    )
    # The worst cases are long, and more are asked for than fit.
    (tmp_path / "long").mkdir()
    write_noisy_copies(root, tmp_path / "long", range(50), seconds=12)
    for name, source in [("clean", "clean"), ("noisy", "noisy"), ("better", "noisy")]:
        shutil.copytree(tmp_path / "long" / source, tmp_path / name / "long", copy_function=os.link)
    settings = ["--metrics", "si_sdr", "--set", "worst_cases=50", "--set", "max_delay_ms=0"]
    run("evaluate", "enhance", *flags, "--enhanced", tmp_path / "better", *settings)
    assert 10e6 < (tmp_path / "out/index.html").stat().st_size < 20e6
    page.goto((tmp_path / "out/index.html").as_uri())
    expect(page.locator("#utterances output")).to_have_text("1 to 20 of 20100")
    page.get_by_label("Filter").fill("id-09999")
    expect(page.locator("#utterances tbody tr")).to_have_count(2)
