"""Real servers (PostgreSQL, S3 and nginx) on loopback, that a test may stop and start."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import s3fs

from tests.support.processes import NO_CLOUD, until
from tests.support.programs import require


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


class _Store:
    """A server with a folder of its own."""

    def __enter__(self):
        self.folder, self._process = Path(tempfile.mkdtemp(prefix="fewdim-store-")), None
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._create()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        if self._process:
            self.stop()
        shutil.rmtree(self.folder)

    def stop(self):
        """As in a crash."""
        self._process.send_signal(self._crash)
        self._process.wait()

    def _launch(self, command, answers, **options):
        log = self.folder / "log"
        with log.open("w") as output:
            self._process = subprocess.Popen(
                command, cwd=self.folder, stdout=output, stderr=output, **options
            )
        until(lambda: self._process.poll() is not None or answers(), 90)
        assert self._process.poll() is None, log.read_text()


class Postgres(_Store):
    _crash = signal.SIGQUIT

    def __init__(self):
        self.password = secrets.token_hex(8)
        [self.port] = free_ports(1)
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def _create(self):
        (self.folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self.folder, self._user)
        options = ["--username=fewdim", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        command = [require("initdb"), *options, "--encoding=UTF8", "--no-locale", "data"]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True)
        self.start()
        self.query("CREATE DATABASE fewdim", "postgres")

    def start(self):
        def answers():
            with suppress(psycopg.OperationalError):
                return self.query("SELECT 1", "postgres")

        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._launch([require("postgres"), *options], answers, user=self._user)

    def url(self, database="fewdim"):
        return f"postgresql://fewdim:{self.password}@127.0.0.1:{self.port}/{database}"

    def query(self, sql, database="fewdim"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None


class S3(_Store):
    """SeaweedFS with the bucket `fewdim`. A process given `environment` reaches it by `link`."""

    _crash = signal.SIGKILL

    def _create(self):
        key, secret = secrets.token_hex(8), secrets.token_hex(16)
        user = {"name": "fewdim", "actions": ["Admin", "Read", "Write", "List"]}
        user["credentials"] = [{"accessKey": key, "secretKey": secret}]
        (self.folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        parts = ("s3", "master", "volume", "filer")
        flags = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = free_ports(len(flags))
        command = [require("weed"), "server", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += ["-master.peers=none", "-dir=.", "-volume.max=30", "-volume.minFreeSpace=0"]
        command += [f"-{part}.localSocket={self.folder / part}.sock" for part in ("s3", "filer")]
        command += [f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)]
        endpoint = f"http://127.0.0.1:{ports[0]}"

        def answers():
            with suppress(httpx.TransportError):
                return httpx.get(endpoint, trust_env=False)

        self._launch(command, answers)
        os.environ.update(NO_CLOUD)
        self.fs = s3fs.S3FileSystem(
            key=key, secret=secret, endpoint_url=endpoint, use_listings_cache=False
        )
        self.fs.mkdir("fewdim")
        self.link = Link(ports[0])
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.link.port}",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
        }

    @contextmanager
    def denying(self, action, prefix):
        """For the block, a bucket policy denies an action such as s3:DeleteObject to everyone."""
        rule = {"Effect": "Deny", "Principal": "*", "Action": action}
        rule["Resource"] = f"arn:aws:s3:::fewdim/{prefix}/*"
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        self.fs.call_s3("put_bucket_policy", Bucket="fewdim", Policy=policy)
        try:
            yield
        finally:
            self.fs.call_s3("delete_bucket_policy", Bucket="fewdim")


class Nginx(_Store):
    """It runs the given `server` block, where CERTIFICATE and KEY are files made for 127.0.0.1."""

    _crash = signal.SIGTERM

    def __init__(self, server_block, port):
        self._server_block, self._port = server_block, port

    def _create(self):
        self.certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
        command = [require("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=test", "-days", "1"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key]
        subprocess.run([*command, "-out", self.certificate], check=True, capture_output=True)
        block = self._server_block.replace("CERTIFICATE", str(self.certificate))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; error_log stderr; events {}\n"
            f"http {{ access_log off; {temporary}\n{block.replace('KEY', str(key))} }}"
        )

        def answers():
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
                return True

        self._launch([require("nginx"), "-p", self.folder, "-c", "nginx.conf"], answers)


class Link:
    """A network link to a port on loopback. It counts the bytes that pass, and can be cut."""

    def __init__(self, target):
        self.is_up, self.bytes = True, 0
        self._target = ("127.0.0.1", target)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            near, _ = self._listener.accept()
            threading.Thread(target=self._connect, args=[near], daemon=True).start()

    def _connect(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            threading.Thread(target=self._carry, args=[far, near], daemon=True).start()
            self._carry(near, far)

    def _carry(self, source, target):
        with suppress(OSError):
            while (chunk := source.recv(2**16)) and self.is_up:
                self.bytes += len(chunk)
                target.sendall(chunk)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
