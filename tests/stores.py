"""An S3 server on loopback, which notes its requests and can be made slow or faulty."""

import os
import threading
import time
import uuid
from contextlib import contextmanager
from typing import NamedTuple

import pytest

SECRET = "dummy-secret-of-the-environment"


class Served(NamedTuple):
    method: str
    target: str
    size: int


class Store:
    """`fault` takes a request's method and target, and gives None, "cut", or an HTTP status."""

    def __init__(self, app):
        self._app, self.endpoint = app, ""
        self.fault, self.latency, self.ranges, self.served = None, 0.0, True, []

    def __call__(self, environ, start_response):
        method = environ["REQUEST_METHOD"]
        target = f"{environ['PATH_INFO']}?{environ['QUERY_STRING']}"
        time.sleep(self.latency)
        fault = self.fault and self.fault(method, target)
        if isinstance(fault, int):
            start_response(f"{fault} Fault", [("Content-Type", "application/xml")])
            # As S3 does, it quotes credentials in its answer.
            return [f"<Error><Code>Fault</Code><Message>{SECRET}</Message></Error>".encode()]
        if not self.ranges:
            environ.pop("HTTP_RANGE", None)
        body = b"".join(self._app(environ, start_response))
        self.served.append(Served(method, target, len(body)))
        return [body[: len(body) // 2] if fault == "cut" else body]

    def bucket(self):
        """The URL of a new bucket."""
        name = f"b{uuid.uuid4().hex[:8]}"
        _backend().create_bucket(name, "us-east-1")
        return f"s3://{name}"

    def put(self, url, content):
        bucket, _, key = url.removeprefix("s3://").partition("/")
        content = content.encode() if isinstance(content, str) else content
        stored = _backend().put_object(bucket, key, content)
        stored.set_acl(_models().get_canned_acl("public-read"))
        return url

    def get(self, url):
        bucket, _, key = url.removeprefix("s3://").partition("/")
        stored = _backend().get_object(bucket, key)
        return stored and stored.value

    def web(self, url):
        """The same object over plain HTTP."""
        return url.replace("s3:/", self.endpoint)


def _models():
    return pytest.importorskip("moto.s3.models")


def _backend():
    return _models().s3_backends["123456789012"]["aws"]


@contextmanager
def s3_server():
    """A `Store`, with this process and its children set to use it and nothing else."""
    s3fs = pytest.importorskip("s3fs")
    pytest.importorskip("flask_cors")
    store = Store(pytest.importorskip("moto.server").create_backend_app("s3"))
    from werkzeug.serving import WSGIRequestHandler, make_server

    class Quiet(WSGIRequestHandler):
        def log(self, *_):
            pass

    server = make_server("127.0.0.1", 0, store, threaded=True, request_handler=Quiet)
    store.endpoint = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        settings = {
            "ACCESS_KEY_ID": "dummy",
            "SECRET_ACCESS_KEY": SECRET,
            "ENDPOINT_URL": store.endpoint,
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
            "MAX_ATTEMPTS": "1",
        }
        for name, setting in settings.items():
            patch.setenv(f"AWS_{name}", setting)
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setattr(s3fs.S3FileSystem, "retries", 1)
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            yield store
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            server.shutdown()
