import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from fewdim_service.server import KEEP_ALIVE_SECONDS
from fewdim_service.settings import Settings
from tests.support.processes import ok, until
from tests.support.samples import SIZE, parts

WHOLE = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
HALF_A_HEADER = b"GET /health HTTP/1.1\r\nHost: local"
UPLOAD = b"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 48\r\n\r\n"


def test_the_defaults_suit_common_proxies():
    assert 1.5 * Settings.model_fields["stall_seconds"].default < 60
    assert KEEP_ALIVE_SECONDS > 90  # Traefik's.


def test_a_client_that_stalls_is_cut_off_and_a_slow_one_is_not(start_server):
    server = start_server("--no-worker", stall_seconds=2)
    job = server.submit(name="waiting", dataset=server.upload(parts()), **SIZE)
    address = ("127.0.0.1", server.http.base_url.port)

    def converse(pieces):
        """What came back, and whether the server hung up."""
        received = b""
        with socket.create_connection(address, timeout=6) as client, suppress(ConnectionError):
            for piece in pieces:
                client.sendall(piece)
                time.sleep(0.5)
            try:
                while chunk := client.recv(2**16):
                    received += chunk
            except TimeoutError:
                return received, False
        return received, True

    stalled = [[], [HALF_A_HEADER], [WHOLE, HALF_A_HEADER], [UPLOAD, b"a,b\n"]]
    stalled.append([HALF_A_HEADER, *[b"x"] * 8, b"\r\n\r\n"])
    patient = [[WHOLE], [UPLOAD, b"a,b\n", *[b"1,2\n"] * 11]]
    patient.append([f"GET /jobs/{job}?wait=4 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()])
    with ThreadPoolExecutor(8) as threads:
        cut, served = threads.map(converse, stalled), threads.map(converse, patient)
        assert [has_hung_up for _, has_hung_up in cut] == [True] * len(stalled)
        assert [(reply[:11], has_hung_up) for reply, has_hung_up in served] == [
            (b"HTTP/1.1 20", False)
        ] * len(patient)

    with socket.create_connection(address) as deaf:
        deaf.sendall(b"GET /docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 20)
        port = deaf.getsockname()[1]
        assert deaf.recv(1)
        until(lambda: all(c.raddr[1:] != (port,) for c in server.process.net_connections()), 20)
    ok(server.http.get("/health"))
