"""Each screen of the laboratory, in a real Chromium.

A server and a browser are slow to start, and pytest-xdist would start them on every worker. So the
scenarios below are the subtests of one test.
"""

import http.client
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import holecard
from holecard.lab.limits import MAX_UPLOAD_BYTES

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
PATIENCE = 120_000  # Milliseconds. The server may have to compile first.
# The command, but with room for few tabs and one run, which may be too long ever to finish.
SERVER = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "2"
import threadpoolctl
import holecard.lab.limits as limits
limits.MAX_TABS, limits.MAX_RUNS, limits.MAX_ROUNDS = 8, 1, 10**12
from holecard.cli import main
try:
    main()
finally:
    import holecard.learners.gp_q
    blas = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    assert {library["num_threads"] for library in blas} <= {1}, "A gp-q run could lift the limit."
"""


class Lab:
    """A browser that is pointed at the server, and a record of what went wrong in it."""

    def __init__(self, browser, address, folder):
        self.context = browser.new_context(viewport={"width": 1280, "height": 720})
        self.context.set_default_timeout(PATIENCE)
        self.address, self.folder, self.requests, self.errors = address, folder, [], []
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.context.on("weberror", lambda error: self.errors.append(error.error))
        self.context.on("console", self.note_console)

    def note_console(self, message):
        if message.type == "error":  # Such as a request that the content policy blocked.
            self.errors.append(message.text)

    def open(self, query):
        page = self.context.new_page()
        page.goto(f"{self.address}?{query}")
        return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def cell(page, name):
    return page.locator(f'[data-cell="{name}"]:visible')


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def learn_then_play_beside_the_agent(lab):
    page = lab.open("rounds=2000&deal=3")
    progress, legend = page.locator(".run-progress"), page.locator(".legend tr:has(span)")
    press(page, "Step")
    expect(progress).to_contain_text("100 of 2,000 rounds")
    press(page, "Reset")
    expect(progress).to_contain_text(re.compile(r"^\s*0 of"))
    page.get_by_role("slider", name="Exploration").press("End")
    expect(page).to_have_url(re.compile("algo=q-learning&exploration=1"))
    press(page, "Start")
    expect(progress).to_contain_text("Finished")

    run = holecard.train(algo="q-learning", rounds=2000, exploration=1)
    expect(legend).to_have_count(2)
    expect(legend.first).to_contain_text(f"{100 * run.regret:.4f}")
    expect(page.locator(".chart td.grave").first).to_be_visible()
    for part in (".charts", ".plot"):  # They fit a projector.
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    cell(page, "Hard totals|16|9").press("ArrowRight")
    page.keyboard.press("Enter")
    card = page.locator(".for-learn .cell-card")
    expect(card).to_contain_text("Hard 16 against 10")
    expect(card.locator("tr", has_text="surrender")).to_contain_text(re.compile("−0.5000.*−0.5000"))
    press(page, "Save run")
    expect(page.locator(".message.good")).to_contain_text("Saved in")
    (saved,) = lab.folder.glob("runs/*")
    assert holecard.load(saved).regret == run.regret
    assert_fits_a_phone(page)

    page.get_by_role("tab", name="Play").click()
    expect(page.locator(".playing-card")).to_have_count(4)
    page.keyboard.press("s")
    values = holecard.advise("10,4", "8").values
    cost = f"{values['hit'] - values['stand']:.2%}"
    expect(page.locator(".grade")).to_contain_text(f"Best: hit. Your answer, stand, costs {cost}")
    expect(page.locator(".choices .agent")).to_have_count(1)
    expect(page.locator(".playing-card.back")).to_have_count(0)
    page.keyboard.press("Space")
    # The second click of a double click on Deal lands on Double, and must not count.
    page.get_by_role("button", name="Double").dispatch_event("click", {"detail": 2})
    press(page, "Hit")
    expect(page.locator(".results")).to_contain_text("of 2.")
    expect(page.locator(".choices .yours")).to_contain_text("hit")
    assert_fits_a_phone(page)

    choose(page, "Preset", "European")
    expect(page.locator(".grade")).to_contain_text("a new session")
    page.go_back()
    expect(page.get_by_role("tab", name="Learn")).to_have_attribute("aria-selected", "true")
    expect(legend).to_have_count(2)
    expect(page).to_have_url(re.compile("screen=learn&rules=european"))


def count_at_the_table(lab):
    page = lab.open("screen=play&system=hi-lo&decks=1&penetration=0.1&deal=1")
    page.get_by_label("Your bet").fill("lots")
    page.keyboard.press("Enter")
    expect(page.locator(".grade")).to_contain_text("Give an amount")
    page.get_by_label("Your bet").fill("50")
    page.keyboard.press("Enter")
    expect(page.locator(".grade")).to_contain_text("Your answer, 50,")
    press(page, "Stand")
    expect(page.get_by_label("Running count")).to_be_focused()
    cards = [card.get_attribute("data-key")[:-1] for card in page.locator(".playing-card").all()]
    count = sum((card in "23456") - (card in ("10", "J", "Q", "K", "A")) for card in cards)
    page.keyboard.type(f"{count}\n")
    expect(page.locator(".grade")).to_contain_text("Right")
    choose(page, "Preset", "Gymnasium (hit or stand)")
    expect(page.locator(".for-play > .message")).to_contain_text("infinite")
    expect(page.locator(".rules")).to_contain_text("No effect in this game: Natural pays")


def solve_and_score_files(lab):
    page = lab.open("screen=solve&rules=vegas-strip&algo=agent.py:<b>Agent")
    expect(page.locator(".screens > .message")).to_contain_text("'agent.py:<b>Agent'")
    expect(page).not_to_have_url(re.compile("agent"))
    expect(cell(page, "Hard totals|11|A")).to_have_text("H")
    page.get_by_role("switch", name="Dealer hits soft 17").click()
    solution = holecard.solve({"preset": "vegas-strip", "hit_soft_17": True})
    expect(page.locator(".edge")).to_contain_text(f"{-100 * solution.basic_ev:.4f}%")
    expect(cell(page, "Hard totals|11|A")).to_have_text("Dh")
    expect(page).to_have_url(re.compile("screen=solve&rules=vegas-strip&hit_soft_17=true"))
    cell(page, "Pairs|8,8|10").click()
    split = holecard.advise("8,8", "10", solution.rules).values["split"]
    expect(page.locator(".for-solve .cell-card")).to_contain_text(f"▸ −{-split:.4f}"[:-1])

    page.get_by_role("switch", name="Resplit aces").click()
    choose(page, "Split to", "no split")
    expect(page.locator(".rules .message")).to_contain_text("“Resplit aces” needs splits")
    choose(page, "Preset", "Six-deck casino")
    expect(page.locator(".rules .message")).to_be_hidden()

    upload(page, "<u>mine.csv", solution.chart.to_csv().encode())
    score = holecard.score(solution.chart)
    verdict = f"<u>mine.csv earns exactly −{-100 * score.ev:.4f}%"
    expect(page.locator(".upload .verdict")).to_contain_text(verdict)
    expect(page.locator(".mistakes")).to_contain_text(score.mistakes[0].hand)
    assert_fits_a_phone(page)
    refusal = page.locator(".upload .message")
    upload(page, "agent.py", b"open('ran', 'w')")
    expect(refusal).to_contain_text("agent.py is not a kind of file that is read")
    upload(page, "big.csv", bytes(MAX_UPLOAD_BYTES + 1))
    expect(refusal).to_contain_text("at most 5 MB")


def run_a_lesson_when_another_tab_closes(lab):
    first = lab.open("rounds=1e12")
    press(first, "Start")
    expect(first.locator(".curve")).to_have_count(1)
    press(first, "Pause")
    expect(first.locator(".status")).to_be_hidden()
    press(first, "Resume")
    expect(first.locator(".status")).to_contain_text("Training")
    second = lab.open("")
    press(second, "The tutorial's Q-learner")
    expect(second.locator(".lesson-text")).to_contain_text("50,000 rounds")
    expect(second.locator(".status")).to_contain_text("Waiting")
    expect(second.locator(".curve")).to_have_count(0)
    assert "lesson=tutorial" in second.url and "tutorial" not in first.url
    first.close()
    expect(second.locator(".legend")).to_contain_text("α 0.1, γ 0.9, ε 0.1")


def refuse_other_hosts_and_origins(lab):
    def status(path, **headers):
        with closing(http.client.HTTPConnection(urlsplit(lab.address).netloc)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    socket = "/_nicegui_ws/socket.io/?EIO=4&transport="
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    for path, headers, accepted in [
        ("/", {}, 200),
        (socket + "polling", {}, 200),
        (socket + "websocket", upgrade, 101),
    ]:
        assert status(path, **headers, Origin=lab.address.rstrip("/")) == accepted
        assert status(path, **headers, Origin="http://other.test") == 403
        assert status(path, **headers, Host="other.test") == 403


def refuse_too_many_tabs(lab):
    pages = (lab.context.request.get(lab.address).text() for _ in range(9))
    assert any("serves 8 tabs at once" in page for page in pages)


SCENARIOS = [
    learn_then_play_beside_the_agent,
    count_at_the_table,
    solve_and_score_files,
    run_a_lesson_when_another_tab_closes,
    refuse_other_hosts_and_origins,
    refuse_too_many_tabs,
]


@pytest.fixture
def server():
    command = [sys.executable, "-c", SERVER, "lab", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        yield process
        process.kill()


@pytest.mark.skipif(not CHROMIUM and not os.getenv("CI"), reason="chromium is not on the PATH")
def test_the_laboratory_in_chromium(server, tmp_path, subtests):
    assert CHROMIUM
    first_line = server.stdout.readline()
    address = re.fullmatch(r"The laboratory is at (http://127.0.0.1:\d+/)\n", first_line)[1]
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        lab = Lab(browser, address, tmp_path)
        for scenario in SCENARIOS:
            with subtests.test(scenario.__name__):
                scenario(lab)
            for page in lab.context.pages:
                page.close()
    assert lab.errors == []
    assert [url for url in lab.requests if not url.startswith(address)] == []

    server.send_signal(signal.SIGTERM)  # Like Ctrl-C, which a background job would ignore.
    assert server.stdout.read() == "Press Ctrl-C to stop it.\nStopped.\n"
    assert server.wait() == 130
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
