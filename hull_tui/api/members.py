"""The team's members, their roles and their tokens."""

import re
import secrets

from hull_tui.api.audit_trail import AuditTrail
from hull_tui.api.operations import operation
from hull_tui.errors import UsageError
from hull_tui.journal import Journal
from hull_tui.journal.members import ListedMember
from hull_tui.roles import ROLES, SCHEDULER, Member, Role, is_remote
from hull_tui.settings.parser import suggestion

_NAME = re.compile(r"[^\W_][\w.@+-]{0,63}")


class Members:
    def __init__(self, journal: Journal, trail: AuditTrail) -> None:
        self._table = journal.members
        self._transaction = journal.transaction
        self._trail = trail

    def exist(self) -> bool:
        return self._table.exist()

    def authenticate(self, token: str) -> Member | None:
        """Whose token this is. Nothing is cached, so a change by any process counts at once."""
        return self._table.with_token(token.strip())

    def record_refusal(self, action: str, reason: str, address: str = "", member: Member | None = None) -> None:
        """Audit a request that the server turned away before any operation. Repeats are counted in one entry."""
        self._trail.refuse_request(action, reason, address, member)

    @operation("admin")
    def all(self) -> list[ListedMember]:
        return self._table.all()

    @operation("admin", "change")
    def add(self, name: str, role: Role) -> str:
        """Add a member, and return their token, which cannot be read again."""
        _check_role(role)
        if not _NAME.fullmatch(name):
            hint = "Use up to 64 letters, digits and . _ - + @, starting with a letter or digit."
            raise UsageError(f"{name[:80]!r} cannot be a member's name.", hint)
        if name.casefold() == SCHEDULER.name:
            raise UsageError(f"The name {name} is reserved.", "Choose another.")
        with self._transaction():
            if taken := self._named(name):
                raise UsageError(f"{taken.name} is a member already.", "Change their role, or give them a new token.")
            self._table.add(name, role)
            return self._issue_token(name)

    @operation("admin", "change")
    def set_role(self, name: str, role: Role) -> None:
        _check_role(role)
        with self._transaction():
            member = self._existing(name)
            if role != "admin":
                self._check_not_last_admin(member)
            self._table.set_role(member.name, role)

    @operation("admin", "change")
    def new_token(self, name: str) -> str:
        """Replace a member's token, and return the new one."""
        with self._transaction():
            return self._issue_token(self._existing(name).name)

    @operation("admin", "change")
    def remove(self, name: str) -> None:
        """End a member's access. Their revisions, runs and audit entries keep their name."""
        with self._transaction():
            member = self._existing(name)
            self._check_not_last_admin(member)
            self._table.remove(member.name)

    def _issue_token(self, name: str) -> str:
        token = f"hull_{secrets.token_hex(32)}"  # the prefix lets scanners for leaked secrets know it
        self._table.set_token(name, token)
        return token

    def _named(self, name: str) -> ListedMember | None:
        return next((each for each in self._table.all() if each.name.casefold() == name.casefold()), None)

    def _existing(self, name: str) -> ListedMember:
        if member := self._named(name):
            return member
        raise UsageError(f"There is no member named {name}.", suggestion(name, [e.name for e in self._table.all()]))

    def _check_not_last_admin(self, member: ListedMember) -> None:
        """A team must not lock itself out. Whoever has a shell on the server cannot."""
        admins = [each for each in self._table.all() if each.role == "admin" and each.token_issued]
        if admins == [member] and is_remote():
            raise UsageError(f"{member.name} is the last admin.", "Make another member an admin first.")


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise UsageError(f"There is no role {role}.", f"The roles are {', '.join(ROLES)}.")
