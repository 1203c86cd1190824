"""What identity costs: a first import beside the first release's, and a second system that joins it."""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import sample
from benchmarks.imports import importer
from benchmarks.timer import Hull, expect_same

FIRST_RELEASE = "aebe290"

# The same people under other ids and in another order. Two columns overlap, and one of them differs for every tenth.
_CONTACTS = """
CREATE TABLE contacts AS SELECT
    row_number() OVER (ORDER BY md5(email)) AS id, upper(email) AS email, company,
    CASE WHEN id % 10 = 3 THEN 'Elsewhere' ELSE city END AS city,
    (ARRAY['lead', 'won', 'lost'])[id % 3 + 1] AS stage, concat('Owner ', id % 40) AS owner,
        concat('+1555', id) AS phone
FROM people ORDER BY 1; ANALYZE contacts
"""
# A few of the sample's emails are two people's, and so join nobody.
_JOINED = """SELECT sum(CASE n WHEN 1 THEN 1 ELSE 2 * n END), sum(n), sum(n)
             FROM (SELECT count(*) AS n FROM people GROUP BY email) t"""
_QUERY = "SELECT id AS external_id, email, company, city, stage, owner, phone FROM contacts"


def beside_the_first_release(source, results):
    with tempfile.TemporaryDirectory() as name:
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE, "hull_tui"])
        subprocess.run(["tar", "-x", "-C", name], input=archive, check=True)
        compileall.compile_dir(name, quiet=1)
        # Both start the same way, and each goes first once.
        contestants = [("hull", Path.cwd()), (FIRST_RELEASE, Path(name))]
        for contestant, code in contestants + contestants[::-1]:
            with tempfile.TemporaryDirectory() as folder:
                program = ["/usr/bin/env", "-C", str(code), sys.executable, "-m", "hull_tui"]
                hull = Hull(Path(folder), program, connectors={"people": importer(source)})
                results.add("first import", contestant, hull.timed("sync", "people"))


def second_system(source, results):
    source.sql(_CONTACTS)
    source.sql("SELECT count(*), max(email) FROM contacts")
    with tempfile.TemporaryDirectory() as name:
        hull = Hull(
            Path(name), connectors={"people": importer(source), "crm": importer(source, _QUERY, id_prefix="crm:")}
        )
        results.add("first import", "hull", hull.timed("sync", "people"))
        results.add("a second system joins", "hull", hull.timed("sync", "crm"))
        joined = "SELECT count(*), count(stage), sum(len(hull_external_ids)) / 2 FROM users"
        expect_same(hull.row(joined), *source.sql(_JOINED))
        results.add("the second system again", "hull", hull.timed("sync", "crm"))
        sample.change_one_percent(source)
        results.add("the first system again, 1% changed", "hull", hull.timed("sync", "people"))
        # From here on each skips what neither has changed. They still disagree on every tenth city.
        sample.change_one_percent(source)
        results.add("the second system from then on", "hull", hull.timed("sync", "crm"))
        results.add("the first system from then on, 1% changed", "hull", hull.timed("sync", "people"))
