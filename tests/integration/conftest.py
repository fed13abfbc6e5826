import os
import shutil

import pytest
from selenium import webdriver

from metaphoricity.report import runner

CHROMIUM_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """The run directory of the demo profile, executed with an empty mirror."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("METAPHORICITY_MIRROR", str(tmp_path_factory.mktemp("empty")))  # any real file would fail
        return runner.run_profile("demo", tmp_path_factory.mktemp("reports"))


@pytest.fixture(scope="module")
def browser():
    if not (driver_path := shutil.which("chromedriver")):
        pytest.skip("these tests need Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in CHROMIUM_FLAGS.split():
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium's sandbox does not start as root
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield driver
