"""A headless Chromium for the tests of the HTML pages."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

_CHROMIUM_ARGUMENTS = (
    "--headless=new",
    "--window-size=1400,900",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@contextmanager
def browser(download_directory: Path | None = None) -> Iterator[webdriver.Chrome]:
    """Start a browser with an empty profile, or skip the test when none is installed."""
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("chromium and chromedriver are not on the PATH")

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for argument in _CHROMIUM_ARGUMENTS:
        options.add_argument(argument)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium's sandbox refuses to run as root.
    if download_directory is not None:
        options.add_experimental_option(
            "prefs", {"download.default_directory": str(download_directory)}
        )
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})

    # With an explicit driver path, Selenium does not try to download one.
    with webdriver.Chrome(options=options, service=Service(chromedriver)) as driver:
        yield driver
