"""Ways to ask a running console, and to read and work its page."""

import contextlib
import http.client
import json
from urllib.parse import urlencode, urlsplit

import pytest
from browser import console
from conftest import BERTH, ROOT
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait


def send(served, target, method="GET", body=None, headers=None, tls=None):
    port = urlsplit(served.url).port
    connection = (
        http.client.HTTPSConnection("127.0.0.1", port, context=tls)
        if tls
        else http.client.HTTPConnection("127.0.0.1", port)
    )
    connection.request(method, target, body, headers or {})
    reply = connection.getresponse()
    reply.text = reply.read().decode()
    connection.close()
    return reply


def ask(served, route, body=None, **parameters):
    reply = send(served, f"/api/{route}?{urlencode(parameters)}", "POST" if body else "GET", body)
    assert reply.status == 200, reply.text
    return json.loads(reply.text)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        ignored = [StaleElementReferenceException]
        return WebDriverWait(self.driver, 60, 0.05, ignored).until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def says(self, selector, *texts):
        def shown():
            return " ".join(" ".join(each.text for each in self.all(selector)).split())

        with contextlib.suppress(Exception):
            return self.until(lambda: all(text in shown() for text in texts))
        pytest.fail(f"{selector} lacks one of {texts}: {shown()!r}")

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def go(self, address):
        self.driver.execute_script("location.hash = arguments[0]", address)

    @contextlib.contextmanager
    def showing(self, *flags, at=""):
        with console(BERTH, *flags) as served:
            self.driver.get(f"{served.url}/#/{at}")
            yield served
            self.driver.get("about:blank")

    def incident(self, name, at=""):
        return self.showing("-f", ROOT / f"examples/incidents/{name}.yaml", at=at)
