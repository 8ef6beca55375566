"""Keyboard automation of the review page."""

from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

_TIMEOUT_SECONDS = 60
_POLL_SECONDS = 0.02


class Reviewer:
    """A page object for the review page."""

    def __init__(self, driver, download_directory):
        self.driver, self.download_directory = driver, download_directory

    def open_page(self, page_path):
        self.driver.get(page_path.as_uri())
        self._wait_for_initialization()

    def reload_page(self):
        self.driver.refresh()
        self._wait_for_initialization()

    def press_keys(self, keys):
        ActionChains(self.driver).send_keys(keys).perform()

    def get_texts(self, selector):
        """Return the text of every element that matches the CSS `selector`."""
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.driver.execute_script(script, selector)

    def save_decisions(self, destination):
        """Download the decisions file, move it to `destination`, and return that path."""
        self.press_keys("s")
        files = self._wait_until(
            lambda: [file for file in self.download_directory.glob("*.csv") if file.stat().st_size]
        )
        return files[0].rename(destination)

    def _wait_for_initialization(self):
        self._wait_until(lambda: self.get_texts("#progress")[0])

    def _wait_until(self, condition):
        return WebDriverWait(self.driver, _TIMEOUT_SECONDS, _POLL_SECONDS).until(
            lambda _: condition()
        )
