"""An http connector, set up and tested from the interface, against a server on loopback."""

from hull_tui.cancel import Cancel
from hull_tui.connectors.registry import parse_connector
from tests.connectors.destinations.http.api import listening
from tests.tui.driver import LARGE, using


async def test_requests_show_while_typing_and_one_key_sends_a_test(shop):
    shop.sync("people", Cancel())
    with listening() as server:
        async with using(shop, LARGE) as user:
            await user.press("n")
            await user.sees("Slack", "HubSpot", "Intercom", "Customer.io")
            await user.click("HTTP API")
            await user.sees("Requests show here")
            await user.press("down")
            await user.paste(server.url + "/in/{email}")
            await user.sees("/in/ada%40x.example")
            await user.press("down", "down")
            await user.paste("{'hi': nam")
            await user.sees("syntax error")
            await user.type("e}")
            await user.sees('{"hi":"Ada"}')
            assert server.requests == []
            server.answer = lambda request: (422, "[/bold] no thanks")
            await user.press("ctrl+j")
            await user.sees("The receiver answered 422: [/bold] no thanks")
            server.answer = lambda request: (200, "")
            await user.press("ctrl+j")
            await user.sees("✓ Test of")
            await user.press("backspace")
            await user.sees_no("✓ Test of")
    assert list(map(str, server.requests)) == ['POST /in/ada%40x.example {"hi":"Ada"}'] * 2


async def test_the_delivery_tab_shows_answers_and_asks_before_a_test_deletes(shop):
    shop.sync("people", Cancel())
    with listening() as server:
        leave = {"method": "DELETE", "url": server.url + "/{external_id}"}
        shop.settings.apply({"api": parse_connector({"kind": "http", "on_change": leave})}, "Add")
        server.answer = lambda request: (400, "Ada is locked") if request.path == "/1" else 200
        shop.sync("api", Cancel(), "everything")
        server.requests.clear()
        async with using(shop, LARGE) as user:
            await user.click("api")
            await user.press("e")
            await user.sees("Set aside", "Ada is locked", "sends a test of on_change")
            await user.press("ctrl+j")
            await user.sees("may delete a record there")
            await user.press("n")
    assert server.requests == []


async def test_a_small_gallery_shows_every_kind_at_once(shop):
    shop.settings.apply({"api": parse_connector({"kind": "http"})}, "Add")
    async with using(shop) as user:
        await user.press("n")
        await user.sees("PostgreSQL", "Slack", "Customer.io", "Copy a connector")
        await user.sees_no("Http api")
