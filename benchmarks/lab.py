"""Time the laboratory in Chromium: the wait for a run's first point, and its frames per second.

Run it as `python benchmarks/lab.py [LEARNER ...]`. Each learner is started once beforehand, so that
it has been compiled.
"""

import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from holecard.learners.registry import LEARNERS

SECONDS = 4
# Presses Start, and returns the time of each change in the number of rounds shown, in seconds.
WATCH = """async (seconds) => {
    const times = [], start = performance.now(), rounds = document.querySelector("progress");
    new MutationObserver(() => times.push((performance.now() - start) / 1000))
        .observe(rounds, { attributeFilter: ["value"] });
    document.querySelector(".toolbar .primary").click();
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    return times;
}"""


def time_learner(page, address, algo):
    page.goto(f"{address}?algo={algo}")
    page.get_by_role("button", name="Step", exact=True).click()
    page.wait_for_selector(".curve circle", timeout=300_000)
    page.reload()
    page.wait_for_selector(".chart td")
    times = page.evaluate(WATCH, SECONDS)
    rate = (len(times) - 1) / (times[-1] - times[0])
    print(f"{algo:16} first point after {times[0]:.2f} s, then {rate:.1f} frames a second")


def main():
    command = [sys.executable, "-m", "holecard", "lab", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page()
                for algo in sys.argv[1:] or LEARNERS:
                    time_learner(page, address, algo)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
