"""Work that tests send to workers, which import this module."""


def wait_for(gate, session, folder):
    """A part that runs until the file `gate` is there."""
    while not gate.exists():
        session.cancel.sleep(0.02)
    (folder / "result").write_text((folder / "people.rows").read_text().upper())


def run_for_ever(session, folder):
    session.run("SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 1")


def select(sql, session, folder, save):
    save(sql)
