"""`evaluate` on trained models of every family and beside scikit-learn, and its report in headless Chromium."""

import csv
import json
import os
import shutil

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright
from sklearn.metrics import f1_score, roc_auc_score

# Chromium otherwise calls home while it starts.
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
SKIPPED = "vad: there are no <RTTM> labels"
ODD_ID = "=1+1 \"$x\" <img src=x onerror='alert(1)'> & <!--<script>"
ODD_TEXT = "</script></text><b>$x"


@pytest.fixture(scope="module")
def model(run, dataset, tiny_recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "gan"
    run("train-gan", "--data", dataset, "--recipe", tiny_recipe, "--threads", 1, "--out", out)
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
def others(run, root, small_corpus, tiny_recipe, tmp_path_factory):
    """A detector, a recogniser and a synthesiser beside their data, with enough of one voice to hold some out."""
    out = tmp_path_factory.mktemp("others")
    shutil.copytree(small_corpus / "speech", out / "speech")
    for file in sorted((root / "demo/speech/allison").iterdir(), key=lambda file: (file.stat().st_size, file))[:24]:
        shutil.copy(file, out / "speech/allison")
    inputs = ["--speech", out / "speech", "--noise", small_corpus / "noise", "--text", root / "demo/text"]
    run("featurize", *inputs, "--set", "test_share=0.2", "--out", out / "data")
    flags = ["--data", out / "data", "--recipe", tiny_recipe, "--threads", 1]
    run("train-vad", *flags, "--out", out / "vad")
    run("train-ppg", "recognizer", *flags, "--out", out / "recognizer")
    run("train-ppg", "synthesizer", *flags, "--recognizer", out / "recognizer", "--out", out / "synthesizer")
    return out


@pytest.fixture(scope="module")
def full_report(run, model, others):
    models = [model, *(others / name for name in ("vad", "recognizer", "synthesizer"))]
    flags = ["--data", others / "data", "--metrics", "si_sdr", "--out", others / "report"]
    run("evaluate", "models", "--model", *models, *flags)
    return others / "report"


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


def read_summary(folder):
    return json.loads((folder / "summary.json").read_text())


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
    assert {row["system"] for row in rows} == {"noisy", "shipped", "gan"}
    for row in rows:
        clean, output = (
            soundfile.read(report / "audio" / name / f"{row['id']}.wav")[0] for name in ("clean", row["system"])
        )
        explained = np.corrcoef(clean, output)[0, 1] ** 2
        assert float(row["si_sdr"]) == pytest.approx(10 * np.log10(explained / (1 - explained)), abs=0.01)
    mean = read_summary(report)["systems"]["gan"]["stoi"]["mean"]
    assert mean == pytest.approx(np.mean([float(row["stoi"]) for row in rows if row["system"] == "gan"]), abs=1e-5)


def test_a_rerun_leaves_the_manifest_alone(run, command, report):
    written = (report / "manifest.json").stat().st_mtime_ns
    assert "up to date" in run("evaluate", *command, "--restart", "--out", report).stdout
    assert (report / "manifest.json").stat().st_mtime_ns == written


@pytest.fixture
def new_speech(root, tmp_path):
    """Utterances of one speaker that no model here has trained on."""
    (tmp_path / "speech").mkdir()
    for file in sorted((root / "demo/speech/carlo").iterdir(), key=lambda file: (file.stat().st_size, file))[10:16]:
        shutil.copy(file, tmp_path / "speech")
    return tmp_path / "speech"


def test_the_report_says_that_splits_share_speakers(run, small_corpus, new_speech, model, tmp_path):
    run("featurize", "--speech", new_speech, "--noise", small_corpus / "noise", "--out", tmp_path / "data")
    flags = ["--model", model, "--metrics", "si_sdr", "--out", tmp_path / "out"]
    run("evaluate", "models", "--data", tmp_path / "data", *flags)
    assert "by utterance" in (tmp_path / "out/index.html").read_text().split("</header>")[0]


def test_the_page_opens_with_the_verdict_and_shows_training(page, report):
    page.goto((report / "index.html").as_uri())
    expect(page.locator("h1")).to_be_in_viewport()
    expect(page.locator("h1")).to_contain_text("gan")
    expect(page.locator("#verdict")).to_contain_text(SKIPPED)
    expect(page.locator("h1")).to_contain_text("Keep the shipped model")
    expect(page.locator("#verdict").get_by_role("button", name="Play")).to_be_in_viewport()
    expect(page.locator("figure:visible")).to_have_count(1)
    plots = page.locator("details.switch")
    plots.locator("summary").first.click()
    plots.get_by_role("button", name="SI-SDR").click()
    expect(plots.locator(".panel:visible svg").first).to_contain_text("SI-SDR (dB)")


def open_utterances(page):
    page.locator("details.rows summary").click()


def test_the_table_sorts_by_number(page, report):
    page.goto((report / "index.html").as_uri())
    open_utterances(page)
    scores = sorted(float(row["si_sdr"]) for row in read_scores(report))
    column = page.locator(".utterances th").all_inner_texts().index("SI-SDR (dB)")
    for wanted in (scores, scores[::-1]):
        page.locator(".utterances th button").nth(column).click()
        shown = page.locator(f".utterances td:nth-child({column + 1})").all_inner_texts()
        assert [float(text) for text in shown] == pytest.approx(wanted[:20], abs=0.0051)


def test_a_clip_plays_and_switches_system_at_the_same_position(page, report):
    page.goto((report / "index.html").as_uri())
    case = page.locator(".case").first
    clean, *_, gan = case.locator("audio").all()
    assert case.locator("img").evaluate_all("images => images.map(image => image.naturalHeight)") == [160] * 4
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
    assert {ODD_ID, ODD_TEXT, system} <= set(page.locator(".utterances td").all_text_contents())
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
    open_utterances(page)
    expect(page.locator(".utterances output")).to_have_text("1 to 20 of 20100")
    page.get_by_label("Filter").fill("id-09999")
    expect(page.locator(".utterances tbody tr")).to_have_count(2)


def test_roc_auc_and_f1_equal_scikit_learns_with_ties(run, tmp_path):
    random, turns, frames = np.random.default_rng(0), [], []
    for folder in ("audio", "mine"):
        (tmp_path / folder).mkdir()
    for number in range(6):
        duration_s = 5 + number / 8
        soundfile.write(tmp_path / f"audio/{number}.wav", random.uniform(-0.1, 0.1, int(16_000 * duration_s)), 16_000)
        # Every edge lies on a frame's centre, and the last recording has no speech.
        spans = [(round(0.305 + 1.1 * turn + number / 50, 3), 0.62) for turn in range(4 * (number < 5))]
        turns += [f"SPEAKER {number} 1 {start} {length} <NA> <NA> a\n" for start, length in spans]
        grid, times = np.arange(0.005, duration_s, 0.01), np.arange(0.016, duration_s, 0.032)
        truth = np.zeros(grid.size, bool)
        for start, length in spans:
            truth |= (grid >= start) & (grid < start + length)
        scores = np.round(4 * np.clip(random.normal(0.3 + 0.4 * np.interp(times, grid, truth), 0.3), 0, 1)) / 4
        table = np.column_stack([times, scores])
        np.savetxt(tmp_path / f"mine/{number}.csv", table, delimiter=",", header="time_s,speech_prob", comments="")
        frames.append((truth, np.interp(grid, times, scores)))
    (tmp_path / "truth.rttm").write_text("".join(turns))
    (tmp_path / "about.csv").write_text("id,snr_db\n" + "".join(f"{number},{number % 2}\n" for number in range(6)))
    inputs = {"rttm": "truth.rttm", "scores": "mine", "audio": "audio", "conditions": "about.csv", "out": "out"}
    run("evaluate", "vad", *(f"--{flag}={tmp_path / name}" for flag, name in inputs.items()))

    summary = read_summary(tmp_path / "out")
    for comparison, chosen in [(summary, frames), (summary["groups"]["snr_db"]["1"], frames[1::2])]:
        truth, scores = map(np.concatenate, zip(*chosen, strict=True))
        found = {metric: figure["mean"] for metric, figure in comparison["systems"]["mine"].items()}
        assert found["roc_auc"] == pytest.approx(roc_auc_score(truth, scores), abs=1e-9)
        assert found["f1"] == pytest.approx(f1_score(truth, scores >= 0.5), abs=1e-9)


def test_each_family_has_its_scores_and_its_baseline(full_report):
    summary, rows = read_summary(full_report), read_scores(full_report)
    baselines = {"gan": "noisy", "vad": "frame-energy", "recognizer": "commonest-label", "synthesizer": "mean-spectrum"}
    del summary["differences"]["shipped"]
    assert {system: next(iter(earlier)) for system, earlier in summary["differences"].items()} == baselines
    assert summary["model_labelled"] and summary["systems"]["frame-energy"]["roc_auc"]["mean"] > 0.7
    assert all("vad" in group["systems"] for group in summary["groups"]["snr_db"].values())

    heard = [row for row in rows if row["system"] == "recognizer"]
    labels = sum(len(row["said"].split()) for row in heard)
    rates = {metric: figure["mean"] for metric, figure in summary["systems"]["recognizer"].items()}
    assert rates["per"] == pytest.approx(rates["substitution_rate"] + rates["insertion_rate"] + rates["deletion_rate"])
    surplus = sum(len(row["heard"].split()) for row in heard) - labels
    assert rates["insertion_rate"] - rates["deletion_rate"] == pytest.approx(surplus / labels)
    assert {row["speaker"] for row in rows if row["mcd"]} == {"allison"}
    assert 3 < summary["systems"]["mean-spectrum"]["mcd"]["mean"] < summary["systems"]["synthesizer"]["mcd"]["mean"]


def test_the_page_shows_every_family(page, full_report):
    page.goto((full_report / "index.html").as_uri())
    expect(page.locator("h1")).to_contain_text(["gan", "vad"])
    expect(page.locator(".family h2")).to_have_count(4)
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    expect(page.locator("#verdict")).to_contain_text("model-labelled")
    expect(page.locator("#detection figcaption").first).to_contain_text("ROC")
    for picture in ("#detection .spectrogram polyline", "#recognition .posteriorgram rect"):
        expect(page.locator(picture).first).to_be_attached()
    converted = page.locator("#conversion .case", has_text=" to allison").first
    expect(converted.locator(".track button")).to_have_text(["source", "synthesizer"])
    converted.get_by_role("button", name="Play").click()
    expect(converted.locator("audio").last).not_to_have_js_property("played.length", 0)


def test_models_that_the_data_cannot_score_are_named(run, new_speech, others, tmp_path):
    run("featurize", "--speech", new_speech, "--out", tmp_path / "data")
    flags = ["models", "--data", tmp_path / "data", "--out", tmp_path / "out", "--model", others / "recognizer"]
    assert "--text" in run("evaluate", *flags, expect=2).stderr
    run("evaluate", *flags, others / "synthesizer", others / "vad")
    summary = read_summary(tmp_path / "out")
    assert set(summary["systems"]) == {"frame-energy", "shipped", "vad"}
    assert [reason.split(":")[0] for reason in summary["skipped"]] == ["recognizer", "synthesizer"]


def test_rows_kept_aside_stand_in_for_the_test_split_and_the_report_says_so(run, root, tiny_recipe, others, tmp_path):
    inputs = ["--speech", others / "speech", "--text", root / "demo/text", "--set", "min_speakers=4"]
    # Splits by speaker, under the first seed that has the transcribed speaker train.
    for seed in range(20):
        data = tmp_path / f"data-{seed}"
        run("featurize", *inputs, "--set", f"seed={seed}", "--out", data)
        index = [json.loads(line) for line in (data / "index.jsonl").read_text().splitlines()[1:]]
        if aside := {row["id"] for row in index if (row["speaker"], row["part"]) == ("allison", "aside")}:
            break
    models = [tmp_path / "recognizer", tmp_path / "synthesizer"]
    flags = ["--data", data, "--recipe", tiny_recipe, "--threads", 1]
    run("train-ppg", "recognizer", *flags, "--out", models[0])
    run("train-ppg", "synthesizer", *flags, "--recognizer", models[0], "--out", models[1])
    printed = run("evaluate", "models", "--data", data, "--model", *models, "--out", tmp_path / "out")
    assert {row["id"] for row in read_scores(tmp_path / "out") if row["mcd"]} == aside
    notes = [line for line in printed.stderr.splitlines() if "kept aside" in line]
    assert [note.split(":")[1].strip() for note in notes] == ["Recognition", "Conversion"]
    assert all("also picked the checkpoint" in note for note in notes)


def rows_of(data, part):
    index = [json.loads(line) for line in (data / "index.jsonl").read_text().splitlines()[1:]]
    return {row["id"] for row in index if row["part"] == part}


def problems(folder, reason):
    return [problem for problem in read_summary(folder)["problems"] if problem["reason"] == reason]


def test_rows_that_a_model_trained_on_are_left_out_and_counted(run, root, small_corpus, others, tmp_path):
    inputs = ["--speech", others / "speech", "--noise", small_corpus / "noise", "--text", root / "demo/text"]
    run("featurize", *inputs, "--set", "test_share=0.4", "--set", "seed=7", "--out", tmp_path / "data")
    test, trained = rows_of(tmp_path / "data", "test"), rows_of(others / "data", "train")
    assert test & trained and test - trained
    flags = ["models", "--data", tmp_path / "data", "--model"]
    printed = run("evaluate", *flags, others / "vad", others / "recognizer", "--out", tmp_path / "out")
    assert {row["id"] for row in read_scores(tmp_path / "out") if row["system"] == "vad"} == test - trained
    assert not {row["id"] for row in read_scores(tmp_path / "out")} & trained
    assert {it["id"] for it in problems(tmp_path / "out", "trained-on") if it["system"] == "vad"} == test & trained
    assert f"Detection: rows that are left out for every system: {len(test & trained)} trained-on" in printed.stderr

    shutil.copytree(others / "vad", tmp_path / "bare", ignore=shutil.ignore_patterns("training-audio.*", "manifest.*"))
    printed = run("evaluate", *flags, tmp_path / "bare", "--out", tmp_path / "bare-out")
    assert "bare has no full record of its training audio" in printed.stderr


def test_a_test_split_of_nothing_but_training_audio_is_refused(run, others, tmp_path):
    for number, name in enumerate(sorted(rows_of(others / "data", "train"))[:3]):
        shutil.copy(others / f"speech/{name}.ogg", tmp_path / f"renamed-{number}.ogg")
    run("featurize", "--speech", tmp_path, "--split", "test", "--out", tmp_path / "data")
    flags = ["--data", tmp_path / "data", "--model", others / "vad", "--out", tmp_path / "out"]
    assert "because a model trained on them: 3" in run("evaluate", "models", *flags, expect=2).stderr


def test_the_shipped_models_are_scored_as_infer_runs_them_at_any_rate(run, root, small_corpus, tmp_path):
    inputs = ["--speech", small_corpus / "speech/carlo", "--noise", small_corpus / "noise", "--split", "test"]
    run("featurize", *inputs, "--set", "sample_rate=8000", "--out", tmp_path / "data")
    flags = ["--data", tmp_path / "data", "--metrics", "si_sdr", "--keep-audio", "--out", tmp_path / "out"]
    run("evaluate", "models", *flags, "--model", root / "pretrained/denoiser", root / "pretrained/detector")
    assert read_summary(tmp_path / "out")["systems"]["detector"]["roc_auc"]["mean"] > 0.8
    noisy = next((tmp_path / "out/audio/noisy").rglob("*.wav"))
    run("infer", "enhance", noisy, tmp_path / "cleaned.wav")
    scored = soundfile.read(next((tmp_path / "out/audio/denoiser").rglob(noisy.name)))[0]
    assert np.abs(scored - soundfile.read(tmp_path / "cleaned.wav")[0]).max() < 2e-3


def test_a_tuning_that_kept_the_shipped_weights_is_judged_and_a_few_utterances_decide_nothing(
    run, root, small_corpus, tiny_recipe, tmp_path
):
    data, vad = tmp_path / "data", tmp_path / "vad"
    inputs = ["--speech", small_corpus / "speech", "--noise", small_corpus / "noise", "--recipe", tiny_recipe]
    run("featurize", *inputs, "--out", data)
    frozen = ["--init-from", root / "pretrained/detector", "--set", "optimizer.learning_rate=1e-30"]
    run("train-vad", "--data", data, "--out", vad, "--steps", 1, "--set", "valid_utterances=2", *frozen)
    assert (vad / "model.safetensors").read_bytes() == (root / "pretrained/detector/model.safetensors").read_bytes()
    run("evaluate", "models", "--data", data, "--model", vad, "--out", tmp_path / "out")
    verdict = (tmp_path / "out/verdict.txt").read_text()
    assert "Keep the shipped model: vad cannot be compared with shipped on fewer than 5 utterances" in verdict
