"""A web site, and a search service over it, on a loopback port of the test's own."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.routes = {}
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def serve(self, path, body, content_type="text/html; charset=utf-8", status=200, **headers):
        self.routes[path] = (status, {"Content-Type": content_type, **headers}, body)
        return self.url + path

    def page(self, path, title, text):
        return self.serve(path, f"<html><head><title>{title}</title></head><body><p>{text}</p></body></html>")

    def redirect(self, path, target):
        return self.serve(path, "", status=302, Location=target)

    def finds(self, *urls):
        results = [{"url": url, "title": "A page", "content": "A snippet"} for url in urls]
        self.serve("/search", json.dumps({"results": results}), "application/json")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers, sent))
        status, headers, body = self.server.routes.get(self.path.partition("?")[0], (404, {}, "Not found"))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        body = body() if callable(body) else body if self.command != "HEAD" else ""
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    do_POST = do_HEAD = do_GET

    def log_message(self, *arguments):
        pass
