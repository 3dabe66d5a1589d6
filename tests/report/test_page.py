import os
import shutil
import subprocess

import polars as pl
import pytest

ATTACK = "<img src=x onerror=\"document.title='ran'\"> $x_$"


def test_a_browser_shows_the_answer_first_and_a_users_text_as_text(command, root, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    log = pl.read_csv(root / "data/clinic.csv").rename({"creatinine": ATTACK})
    log.with_columns(pl.col("action").replace("high", ATTACK)).write_csv(tmp_path / "log.csv")
    command("fit", "log.csv", "--out", "out", "--learner", "lspi", cwd=tmp_path)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (
        os.geteuid() == 0
    )
    address = (tmp_path / "out/report.html").as_uri()
    profile = f"--user-data-dir={tmp_path / 'profile'}"
    page = subprocess.run(
        [browser, *flags.split(), profile, address], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>A policy from log.csv</title>" in page
    assert (
        page.index("does better than the logged")
        < page.index("What it goes by")
        < page.index("How the data")
    )
    assert "&lt;img src=x" in page
    assert page.count("<img") == page.count('<img src="data:image/png') > 0
