"""A short pass in the Firefox that Debian ships, which Playwright drives by WebDriver BiDi."""

import pytest
from playwright.sync_api import expect

from tests.support.programs import require
from tests.web.steps import alert, from_the_key_to_a_prediction

KEY = "se:cr@t/%41+key"
# This Firefox cannot emulate media features.
_AS_IT_IS = dict.fromkeys(["color_scheme", "contrast", "forced_colors", "reduced_motion"], "null")
_OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


@pytest.fixture(scope="module")
def browser(playwright):
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=require("firefox-esr"), firefox_user_prefs=_OFFLINE
    )


def test_the_page_works_from_the_key_to_a_prediction(start_server, open_page):
    server = start_server(api_key=KEY, slots=1)
    page = open_page(server, "/ui/models", **_AS_IT_IS)
    page.get_by_label("API key").fill("guess")
    page.keyboard.press("Enter")
    expect(alert(page)).to_contain_text("key is wrong")
    from_the_key_to_a_prediction(page, server.url, KEY)
