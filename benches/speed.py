#!/usr/bin/env python3
"""Times every tool and command of a release build, on loopback, and prints Markdown tables.

    benches/speed.py target/release/host [WORD]

WORD keeps only the rows that hold it. Each figure is a median, after one call to warm up. Every
reply is checked for the page's last words, so a fast wrong answer fails.
"""

import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Call = Callable[[str, Json], Json]

SIZES = {"2 KB": 2_000, "150 KB": 150_000, "1.5 MB": 1_500_000}
END = "Endofthepage"
WHOLE = {"max_chars": 4_000_000}
WORDS = "the tide turns at a harbour wall and every ferry waits for slack water in spring".split()


def page(size: int) -> bytes:
    """About `size` bytes, shaped like a real page: mostly markup and script, a fifth of it text."""
    rng = random.Random(size)

    def words(count: int) -> str:
        return " ".join(rng.choices(WORDS, k=count))

    parts = ["<!doctype html><title>Tides</title><link rel=icon href='data:,'><main><h1>Tides</h1>"]
    while sum(map(len, parts)) < size:
        n = len(parts)
        parts.append(
            f"<section class='card card-{n} wide' data-id='{n}'><h2>{words(4)}</h2>"
            f"<p>{words(30)} <a class='link' href='#part-{n}'>{words(2)}</a> <b>{words(2)}</b>.</p>"
            f"<div class='row'><svg viewBox='0 0 9 9'><path d='{'M1 2L3 4' * 30}'/></svg></div>"
            f"<script type='application/json'>{json.dumps(words(90))}</script></section>"
        )
    parts[-1] = parts[-1].replace("</b>.", f"</b> {END}.")
    return "".join([*parts, "<button>Next</button></main>"]).encode()


def serve() -> str:
    pages = {str(size): page(size) for size in SIZES.values()}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            first, _, rest = self.path[1:].partition("/")
            kind, body = "text/html; charset=utf-8", pages.get(first, b"")
            if first.startswith("search"):
                hits = [{"url": f"https://a{n}.example/", "title": END} for n in range(10)]
                kind, body = "application/json", json.dumps({"results": hits}).encode()
            elif rest == "site/":
                body += "".join(f"<a href='{n}'>Page</a>" for n in range(19)).encode()
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Site(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, request: object, client_address: object) -> None:
            pass  # Browsers hang up on spare connections.

    site = Site(("127.0.0.1", 0), Handler)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{site.server_port}"


def message(method: str, params: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def caller(exchange: Callable[[bytes], bytes]) -> Call:
    def call(tool: str, arguments: Json) -> Json:
        reply = exchange(message("tools/call", {"name": tool, "arguments": arguments}))
        result: Json = json.loads(reply)["result"]
        assert not result.get("isError"), result
        data: Json = result.get("structuredContent", result)
        return data

    return call


def over_stdio(binary: str) -> tuple[subprocess.Popen[bytes], Call]:
    process = subprocess.Popen([binary, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def exchange(request: bytes) -> bytes:
        assert process.stdin and process.stdout
        process.stdin.write(request + b"\n")
        process.stdin.flush()
        return process.stdout.readline()

    client = {"name": "speed", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    exchange(message("initialize", hello))
    return process, caller(exchange)


def over_http(binary: str) -> tuple[subprocess.Popen[bytes], Call]:
    process = subprocess.Popen([binary, "mcp", "--http", "--port", "0"], stderr=subprocess.PIPE)
    assert process.stderr
    line = next(line for line in process.stderr if b"listening" in line)
    connection = http.client.HTTPConnection(line.decode().split("/")[2])
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

    def exchange(request: bytes) -> bytes:
        connection.request("POST", "/mcp", request, headers)
        return connection.getresponse().read()

    return process, caller(exchange)


def median_ms(work: Callable[[], object], expected: str) -> float:
    """Repeats `work` for about half a second, and at least three times."""
    assert expected in str(work()), f"no {expected!r} in the reply"
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


Job = tuple[Callable[[], object], str]


def tool_jobs(call: Call, url: str) -> dict[str, Callable[[], Job]]:
    """For each row, a function that prepares it and gives the work and the text to expect."""

    def plain(tool: str, expected: str = END, /, **arguments: object) -> Callable[[], Job]:
        return lambda: (lambda: call(tool, arguments), expected)

    def in_session(tool: str, expected: str, **more: object) -> Job:
        session = call("open_session", {"session_type": "dynamic"})["session_id"]
        return lambda: call(tool, {"url": url, "session_id": session, **more}), expected

    def on_page(operation: str, expected: str, **more: object) -> Job:
        session = call("browser_session", {"operation": "open", "url": url})["sessionId"]
        arguments = {"operation": operation, "session_id": session, **more}
        return lambda: call("browser_session", arguments), expected

    def from_cursor() -> Job:
        cursor = call("get", {"url": url, "max_chars": 1})["cursor"]
        return lambda: call("web_fetch", {"cursor": cursor, "find": END}), END

    click = [{"type": "click", "selector": "button"}]
    return {
        "get": plain("get", url=url, **WHOLE),
        "get, with a selector": plain("get", url=url, css_selector="p", **WHOLE),
        "make_request": plain("make_request", url=url, **WHOLE),
        "bulk_get of 20": plain("bulk_get", "Tides", urls=[url] * 20, **WHOLE),
        "web_fetch": plain("web_fetch", url=url, **WHOLE),
        "web_fetch, with a prompt": plain("web_fetch", url=url, prompt=END, max_chars=2000),
        "web_fetch, find in a cursor": from_cursor,
        "crawl of 20": plain("crawl", "/site/18", url=f"{url}/site/"),
        "web_search": plain("web_search", query="tides"),
        "list_plugins": plain("list_plugins", "markdown"),
        "list_sessions": plain("list_sessions", "result"),
        "fetch": plain("fetch", url=url, **WHOLE),
        "stealthy_fetch": plain("stealthy_fetch", url=url, **WHOLE),
        "bulk_fetch of 4": plain("bulk_fetch", urls=[url] * 4, **WHOLE),
        "bulk_stealthy_fetch of 4": plain("bulk_stealthy_fetch", urls=[url] * 4, **WHOLE),
        "fetch, in a session": lambda: in_session("fetch", END, **WHOLE),
        "screenshot": lambda: in_session("screenshot", "image"),
        "browser_session snapshot": lambda: on_page("snapshot", "@e1"),
        "browser_session act": lambda: on_page("act", "'success': True", actions=click),
        "browser_session read": lambda: on_page("read", END, **WHOLE),
        "scrape_with_actions": plain(
            "scrape_with_actions", url=url, actions=click, formats=["markdown"], **WHOLE
        ),
    }


def command_jobs(binary: str, url: str, file: Path) -> dict[str, Job]:
    def run(*arguments: str, **env: str) -> bytes:
        done = subprocess.run([binary, *arguments], capture_output=True, env=os.environ | env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def first_ever() -> bytes:
        with tempfile.TemporaryDirectory() as cache:
            return run("run", str(file), SCRAPEHOST_CACHE_DIR=cache)

    def crawl() -> list[str]:
        with tempfile.TemporaryDirectory() as out:
            run("crawl", f"{url}/site/", "--out", out)
            return [path.read_text()[-4000:] for path in Path(out).rglob("*.md")]

    return {
        "run FILE, first ever": (first_ever, END),
        "run FILE": (lambda: run("run", str(file)), END),
        "run --plugin markdown FILE": (lambda: run("run", "--plugin", "markdown", str(file)), END),
        "run URL": (lambda: run("run", url), END),
        "run --engine browser URL": (lambda: run("run", "--engine", "browser", url), END),
        "browser URL --read": (lambda: run("browser", url, "--read"), END),
        "crawl of 20": (crawl, END),
        "search": (lambda: run("search", "tides"), END),
        "plugin list": (lambda: run("plugin", "list"), "markdown"),
    }


def print_table(heading: str, columns: list[str], rows: dict[str, list[float]]) -> None:
    print(f"\n| {heading} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, figures in rows.items():
        cells = (f"{ms:.1f}" if ms < 100 else f"{ms:,.0f}" for ms in figures)
        print(f"| {name} | {' | '.join(cells)} |")


def main(binary: str, word: str = "") -> None:
    base, home = serve(), tempfile.TemporaryDirectory()
    os.environ.update(SCRAPEHOST_HOME=home.name, SCRAPEHOST_ALLOW_NET="127.0.0.1")
    config = "search_providers = ['searxng']\nsearch_interval = 0\nmax_sessions = 50\n"
    Path(home.name, "config.toml").write_text(f"{config}[plugins.searxng]\nurl = '{base}'")

    tools: dict[str, list[float]] = {}
    columns = [("stdio", size) for size in SIZES] + [("HTTP", "150 KB")]
    for transport, size in columns:
        process, call = (over_stdio if transport == "stdio" else over_http)(binary)
        for name, prepare in tool_jobs(call, f"{base}/{SIZES[size]}").items():
            if word in name:
                tools.setdefault(name, []).append(median_ms(*prepare()))
        process.terminate()
        process.wait()
    print_table("Tool, ms", [", ".join(column) for column in columns], tools)

    commands: dict[str, list[float]] = {}
    for length in SIZES.values():
        file = Path(home.name, "page.html")
        file.write_bytes(page(length))
        for name, job in command_jobs(binary, f"{base}/{length}", file).items():
            if word in name:
                commands.setdefault(name, []).append(median_ms(*job))
    print_table("Command, ms for the whole process", list(SIZES), commands)


if __name__ == "__main__":
    main(*sys.argv[1:])
