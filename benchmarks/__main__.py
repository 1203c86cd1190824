import argparse
import compileall
from contextlib import ExitStack

from benchmarks import firehose, http_api, identity, imports, interface, lake, sample, scaling, team, untuned, warehouse
from benchmarks.timer import Results
from tests import servers

JOBS = {
    "postgres": (servers.postgres_server, imports.beside_dlt),
    "mysql": (servers.mysql_server, imports.beside_dlt),
    "mysql-float": (servers.mysql_server, imports.beside_dlt_with_a_float),
    "csv": (servers.postgres_server, imports.csv_beside_dlt),
    "first-release": (servers.postgres_server, identity.beside_the_first_release),
    "second-system": (servers.postgres_server, identity.second_system),
    "warehouse": (servers.postgres_server, warehouse.beside_sling),
    "firehose": (servers.postgres_server, firehose.sustained),
    "http": (servers.postgres_server, http_api.beside_drt),
    "interface": (servers.postgres_server, interface.beside_harlequin),
    "interface-mysql": (servers.mysql_server, interface.beside_harlequin),
    "team": (servers.postgres_server, team.browsing),
    "interface-remote": (servers.postgres_server, interface.over_a_slow_link),
    "shapes": (servers.postgres_server, untuned.shapes),
    "interface-shapes": (servers.postgres_server, interface.shapes),
    "history": (servers.postgres_server, untuned.history_cost),
    "alone": (servers.postgres_server, untuned.alone),
    "lake": (servers.postgres_server, lake.beside_the_file),  # only by name, as it needs the lake's environment
    "scaling": (servers.postgres_server, scaling.small_changes),  # it builds its hubs once, for all rounds
    "syncs": (servers.postgres_server, untuned.many_syncs),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time hull beside its peers.")
parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default all")
parser.add_argument("--rows", type=int, default=1_000_000)
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()

compileall.compile_dir("hull_tui", quiet=1)
for name in arguments.jobs or [each for each in JOBS if each != "lake"]:
    start_server, measure = JOBS[name]
    results = Results()
    with start_server() as server, ExitStack() as stack:
        stack.callback(results.report)  # also what was measured before a failure
        print(f"# {name}", flush=True)
        if name == "scaling":
            measure(server, arguments.rows, arguments.rounds)
        else:
            for _ in range(arguments.rounds):
                with server.new_database() as source:
                    sample.create_people(source, arguments.rows)
                    measure(source, results)
