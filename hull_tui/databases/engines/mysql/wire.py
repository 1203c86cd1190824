"""A connection that PyMySQL makes, and whose rows asyncmy decodes in C.

Neither one's cursors would do: PyMySQL's are slow, asyncmy's hold a binary result in memory whole, and neither
describes a statement without running it. This is the only module that reaches below them.
"""

import io
import struct
from typing import Any, Protocol

import pymysql
from asyncmy.protocol import MysqlPacket, parse_binary_rows_from_buffer, parse_rows_from_buffer
from pymysql.constants import COMMAND, CR, FLAG
from pymysql.constants import FIELD_TYPE as TYPE
from pymysql.protocol import FieldDescriptorPacket

INTEGERS = (TYPE.TINY, TYPE.SHORT, TYPE.YEAR, TYPE.INT24, TYPE.LONG, TYPE.LONGLONG)
_NUMBERS = (*INTEGERS, TYPE.FLOAT, TYPE.DOUBLE)
_AS_BYTES = (0, None, None)  # to asyncmy: no decoding, no encoding and no converter
_BLOCK_BYTES = 1 << 16  # the values of a larger batch fall out of the processor's cache

Row = tuple[Any, ...]


class Field(Protocol):
    name: str
    org_name: str  # empty for a computed column
    db: bytes  # MySQL leaves it empty for one that a view or subquery computes, too
    type_code: int
    charsetnr: int
    flags: int
    length: int
    scale: int


class Wire:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self.thread_id: int = connection.thread_id()
        self.is_mariadb = "MariaDB" in connection.get_server_info()
        self.is_running = False
        self._is_binary = False
        self._columns: tuple[tuple[Any, ...], ...] = ()
        # The server says nothing after a login, so the smaller buffer is empty.
        connection._rfile = io.BufferedReader(connection._rfile.detach(), _BLOCK_BYTES)

    def close(self) -> None:
        self._connection.close()

    def fileno(self) -> int:
        return int(self._connection._sock.fileno())

    def wait_without_limit(self) -> None:
        self._connection._read_timeout = None

    def ask(self, sql: str, *parameters: str) -> tuple[tuple[Any, ...], ...]:
        cursor = self._connection.cursor()
        cursor.execute(sql, parameters or None)
        return tuple(cursor.fetchall())

    def prepare(self, sql: str) -> tuple[int, list[Field]]:
        """Have the server parse the statement without running it. Returns its number and its columns."""
        self._connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
        number, columns, parameters = self._connection._read_packet().read_struct("<xIHH")
        if parameters:
            raise pymysql.ProgrammingError(CR.CR_PARAMS_NOT_BOUND, "The query has a ? that nothing fills in")
        return number, self._fields(columns) if columns else []

    def start(self, sql: str, is_binary: bool) -> list[Field]:
        """Run the statement, in the binary or the text protocol. Returns its columns."""
        body = struct.pack("<IBI", self.prepare(sql)[0], 0, 1) if is_binary else sql.encode()
        self.is_running = True
        self._connection._execute_command(COMMAND.COM_STMT_EXECUTE if is_binary else COMMAND.COM_QUERY, body)
        fields = self._fields(self._connection._read_packet().read_length_encoded_integer())
        self._is_binary = is_binary
        self._columns = tuple(_binary_column(field) if is_binary else _AS_BYTES for field in fields)
        return fields

    def _fields(self, count: int) -> list[Field]:
        fields = [self._connection._read_packet(FieldDescriptorPacket) for _ in range(count)]
        self._connection._read_packet()  # the end of the list
        return fields

    def fetch(self, wanted: int) -> list[Row]:
        """About `wanted` rows, or fewer large ones. Values are bytes, but for the binary protocol's numbers."""
        rows: list[Row] = []
        size = 0
        while self.is_running and len(rows) < wanted and size < _BLOCK_BYTES:
            size += self._take_whole_rows(rows) or self._take_packet(rows)
        return rows

    def _take_whole_rows(self, rows: list[Row]) -> int:
        """Add the rows that lie whole in the buffer, and return their size."""
        connection = self._connection
        parse = parse_binary_rows_from_buffer if self._is_binary else parse_rows_from_buffer
        try:
            block = bytearray(connection._rfile.peek())
        except OSError as error:
            raise pymysql.OperationalError(CR.CR_SERVER_LOST, str(error)) from error
        size, connection._next_seq_id = parse(block, 0, len(block), self._columns, connection._next_seq_id, rows)
        return len(connection._rfile.read(size))

    def _take_packet(self, rows: list[Row]) -> int:
        """Read what else may come: a row that the buffer cuts, the end, or an error. Returns its size."""
        packet = self._connection._read_packet()
        if packet.is_eof_packet():
            self.is_running = False
            return 0
        row = MysqlPacket(packet.get_all_data(), "utf8")
        rows.append((row.read_binary_row if self._is_binary else row.read_row)(self._columns))
        return len(packet.get_all_data())


def _binary_column(field: Field) -> tuple[Any, ...]:
    """How asyncmy is to read a column. All but numbers stand after their length, as a BLOB does."""
    type_code = field.type_code if field.type_code in _NUMBERS else TYPE.BLOB
    return (type_code, bool(field.flags & FLAG.UNSIGNED), *_AS_BYTES)
