"""Sends heavy output through a Jupyter server with its default limits, as a browser would get it."""
import asyncio
import json
import os
import pathlib
import re
import subprocess
import sys
import time
import uuid

from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

PATIENCE = 300
here = pathlib.Path.cwd()
os.environ.update({name: str(here) for name in ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "TMPDIR")})


class Tab:
    """A kernel of the server, and a connection to it."""

    def __init__(self, server):
        self.url, self.headers = server["url"] + "api/kernels", {"Authorization": "token " + server["token"]}

    async def post(self, body=""):
        return await AsyncHTTPClient().fetch(self.url + body, method="POST", body='{"name": "gpush"}', headers=self.headers, request_timeout=PATIENCE)

    async def open(self):
        self.url += "/" + json.loads((await self.post()).body)["id"]
        self.socket = await websocket_connect(HTTPRequest("ws" + self.url[4:] + "/channels", headers=self.headers, request_timeout=PATIENCE))
        return self

    async def run(self, code, interrupt_at=lambda output: False):
        """Returns the content of each output."""
        header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "session": "test", "username": "", "version": "5.3"}
        await self.socket.write_message(json.dumps({"header": header, "parent_header": {}, "metadata": {}, "channel": "shell", "content": {"code": code}}))
        outputs, interrupted = [], False
        while True:
            message = json.loads(await asyncio.wait_for(self.socket.read_message(), PATIENCE))
            content = message["content"]
            if message["channel"] != "iopub" or message["parent_header"].get("msg_id") != header["msg_id"]:
                continue
            if content.get("execution_state") == "idle":
                return outputs
            if message["msg_type"] not in ("status", "execute_input"):
                assert "rate exceeded" not in content.get("text", ""), content["text"]
                outputs.append(content)
                if not interrupted and interrupt_at(content):
                    interrupted = True
                    await self.post("/interrupt")


def text_of(outputs):
    return "".join(output.get("text", "") for output in outputs)


async def log_lines_arrive_whole(tab):
    outputs = await tab.run('log.SetFlags(0); for i := range 100_000 { log.Printf("step %6d: loss=0.123456 <rate>=0.001 é", i) }')
    assert text_of(outputs) == "".join(f"step {i:6}: loss=0.123456 <rate>=0.001 é\n" for i in range(100_000))
    assert {output["name"] for output in outputs} == {"stderr"}


async def alternating_lines_keep_their_order(tab):
    outputs = await tab.run('for i := range 50_000 { fmt.Println("out", i); println("err", i) }')
    assert text_of(outputs) == "".join(f"out {i}\nerr {i}\n" for i in range(50_000))
    assert [output["name"] for output in outputs[:3000]] == ["stdout", "stderr"] * 1500 and len(outputs) < 5000


async def many_values_arrive(tab):
    outputs = await tab.run("for i := range 4000 { show.Value(i) }")
    assert [output["data"]["text/plain"] for output in outputs] == [str(i) for i in range(4000)]


async def a_slowed_cell_is_interrupted_in_place(tab):
    await tab.run("kept := make(chan int, 7)")  # which a new worker would not have
    for loop in 'fmt.Println("a line of some length", i)', 'fmt.Println(i); println(i)':
        start = time.time()
        outputs = await tab.run("for i := 0; ; i++ { " + loop + " }", lambda _: time.time() > start + 3)
        assert outputs[-1]["evalue"] == "interrupted", outputs[-1]
    assert (await tab.run("cap(kept)"))[0]["data"]["text/plain"] == "7"


async def an_endless_loop_is_bounded(tab):
    outputs = await tab.run('for i := 0; ; i++ { fmt.Println(i % 10) }', lambda output: "data" in output)
    assert outputs[-1]["evalue"] == "interrupted" and len(text_of(outputs)) < 3 << 20
    notice, *last_lines = outputs[-2]["data"]["text/plain"].splitlines()
    rest = pathlib.Path(re.search(r"That is in (.*)\. It ends", notice)[1])
    whole = text_of(outputs) + rest.read_text()
    assert whole == ("0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n" * (len(whole) // 20 + 1))[:len(whole)] and whole[-40:].split() == last_lines
    assert rest.stat().st_mode & 0o077 == 0


async def main():
    for _ in range(PATIENCE * 10):
        try:
            server = json.loads(next(here.glob("jpserver-*.json")).read_text())
            await AsyncHTTPClient().fetch(server["url"] + "api")
            break
        except (StopIteration, ValueError, OSError):
            await asyncio.sleep(0.1)
    tests = log_lines_arrive_whole, alternating_lines_keep_their_order, many_values_arrive, a_slowed_cell_is_interrupted_in_place, an_endless_loop_is_bounded
    await asyncio.gather(*[test(await Tab(server).open()) for test in tests])


subprocess.run(["gpush", "jupyter", "install"], check=True, capture_output=True)
with subprocess.Popen([sys.executable, "-m", "jupyter_server", "--ip=127.0.0.1", "--port=0", "--allow-root", "--no-browser", "--log-level=WARN"]) as process:
    try:
        asyncio.run(main())
    finally:
        process.terminate()
