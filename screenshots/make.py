"""Make the screenshots, by driving the real app over the demo: `python screenshots/make.py`."""

import asyncio
import os
import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hull_tui.api import Cancel, NotAllowedError, demo
from hull_tui.api.backend import LocalBackend
from hull_tui.api.remote import connect
from hull_tui.api.service import served
from hull_tui.api.values import Role, Segment
from hull_tui.api.workspace import Workspace
from hull_tui.tui.app import HullApp
from hull_tui.tui.query import tab
from hull_tui.tui.theme import DARK

HERE = Path(__file__).parent
WIDE, SMALL = (140, 38), (80, 24)
QUERY = """\
-- Customers, with what they have spent
SELECT c.id AS external_id, c.email,
       c.company_id AS account_id, c.plan,
       count(a.id) AS orders, round(sum(a.total)) AS spent
FROM customers c
LEFT JOIN activity a ON a.customer_id = c.id AND a.total > 0
WHERE c.updated_at >= :import_start_date
GROUP BY c.id"""
QUESTION = "SELECT city, count(*) AS people, sum(mrr) AS revenue\nFROM users GROUP BY 1 ORDER BY 3 DESC"


def keys_for(text: str) -> str:
    return " ".join({" ": "space", "\n": "enter"}.get(character, character) for character in text)


# Each step is keys to press, and text to wait for.
SCREENS = {
    "overview": (WIDE, [("j j j", "Recent runs")]),
    "query": (WIDE, [("j j j e", "Ready to import"), ("f2 j j j right", "company_id integer"), ("f2", "^j Preview")]),
    "query-80x24": (SMALL, [("j j j e", "Ready to import"), ("comma space c full_stop c", "city")]),
    "settings": (WIDE, [("n", "Add a connector"), ("enter", "Database Login"), ("down", "Paste one")]),
    "gallery": (WIDE, [("n", "Copy a connector")]),
    "revisions": (WIDE, [("j j j r", "LEFT JOIN")]),
    "profiles": (
        WIDE,
        [("2", "@"), ("slash l a r s e n enter", "crm:")],
    ),
    "segments": (WIDE, [("3", "french_buyers"), ("c", "@")]),
    "activity": (WIDE, [("4", "billing"), ("j j j", "Rejected")]),
    "sql": (WIDE, [("5", "Ask about"), (keys_for(QUESTION), "DESC"), ("ctrl+j", "█")]),
    "attributes": (WIDE, [("f9 2 t", "newsletter"), ("j j j j j j j j", "business")]),
}
AUDIT = ((120, 24), [("A", "members.add")])


def shown(app: HullApp) -> str:
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def shoot(workspace: Workspace, name: str, size: tuple[int, int], steps: list[tuple[str, str]]) -> None:
    app = HullApp(LocalBackend(workspace))
    async with app.run_test(size=size) as pilot:
        for keys, text in [("", "Recent runs" if size == WIDE else "Last run"), *steps]:
            await pilot.press(*keys.split())
            for _ in range(100):
                await pilot.pause(0.2)
                if text in shown(app):
                    break
            else:
                raise SystemExit(f"{name}: {text!r} never appeared in\n{shown(app)}")
        # Rich would have the picture fetch its font from the web.
        picture = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)
        picture = picture.replace("Fira Code,", '"DejaVu Sans Mono", Menlo, Consolas,')
        (HERE / f"{name}.svg").write_text(picture, encoding="utf-8")
        assert app.main
        app.main.state.edit("customers").discard()
        if app.theme != DARK.name:
            await pilot.press("f9")
            await pilot.pause(0.5)


def work_as_a_team(workspace: Workspace) -> None:
    """Leave a few entries in the audit log."""
    roles: dict[str, Role] = {"maya": "admin", "ana": "analyst", "olu": "operator"}
    tokens = [workspace.members.add(name, role) for name, role in roles.items()]
    with served(workspace, "127.0.0.1", 0, None) as url:
        admin, analyst, operator = connections = [connect(url, token) for token in tokens]
        analyst.settings.apply({"team_plan": Segment(where="plan = 'team'")}, "Add the team plan")
        operator.sync("customers", Cancel())
        with suppress(NotAllowedError):
            operator.settings.remove("customers")
        admin.members.set_role("olu", "analyst")
        list(analyst.queries.run("SELECT name, plan FROM users WHERE city = 'Paris'", Cancel()))
        for each in connections:
            each.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"HULL_AUTHOR": "ada", "XDG_DATA_HOME": folder}
        tab.PAUSE_SECONDS = 60  # on a slow machine, half a typed name would be previewed
        workspace = demo.build(Path(folder) / "demo")
        os.environ["HULL_AUTHOR"] = "grace"
        saved = workspace.settings.newest("customers")
        assert saved.settings
        edited = replace(saved.settings, query=QUERY, incremental_days=90)
        why = "Sales wants to rank accounts by revenue."
        workspace.settings.save("customers", edited, "Add orders and spending", why, base=saved.number)
        for name, (size, steps) in SCREENS.items():
            asyncio.run(shoot(workspace, name, size, steps))
        work_as_a_team(workspace)
        asyncio.run(shoot(workspace, "audit", *AUDIT))
        workspace.close()


if __name__ == "__main__":
    main()
