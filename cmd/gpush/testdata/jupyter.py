"""Tests the installed gpush kernel with Jupyter's own clients."""
import json
import os
import pathlib
import re
import socket
import struct
import unittest

import nbclient
import nbformat
from jupyter_client.manager import start_new_kernel
from jupyter_client.session import Session

PATIENCE = 60


class Notebooks(unittest.TestCase):
    def test_examples(self):
        for name, shown in {"saxpy": "[1 3 5 ... ", "matmul": "[70 70]"}.items():
            script = pathlib.Path(os.environ["EXAMPLES"], name + ".gpush").read_text()
            book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in script.split("%%\n")])
            nbclient.NotebookClient(book, kernel_name="gpush", timeout=PATIENCE).execute()
            nbformat.validate(book)
            self.assertIn(shown, book.cells[-1].outputs[0].data["text/plain"])


class KernelTest(unittest.TestCase):
    def setUp(self):
        self.manager, self.client = start_new_kernel(kernel_name="gpush")
        self.addCleanup(lambda: self.manager.has_kernel and self.manager.shutdown_kernel())
        self.addCleanup(self.client.stop_channels)

    def execute(self, code, on_output=lambda: None, **options):
        outputs = []

        def keep(message):
            if message["msg_type"] not in ("status", "execute_input"):
                outputs.append(message["content"])
                on_output()

        reply = self.client.execute_interactive(code, output_hook=keep, timeout=PATIENCE, **options)
        return reply["content"], outputs

    def value(self, code):
        return self.execute(code)[1][-1]["data"]["text/plain"]


class Chaos(KernelTest):
    def test_moves(self):
        workers = []
        for move in json.loads(os.environ["MOVES"]):
            interrupts = [self.manager.interrupt_kernel] * move["Interrupt"]
            _, outputs = self.execute(move["Code"], on_output=lambda: interrupts and interrupts.pop()())
            text = "".join(o.get("text") or "\n".join(o["traceback"]) for o in outputs)
            self.assertRegex(text, move["Want"])
            workers += re.search(move["Want"], text).groups()
        self.manager.shutdown_kernel()
        for pid in workers:
            self.assertRaises(ProcessLookupError, os.kill, int(pid), 0)


class Protocol(KernelTest):
    def test_output_comes_before_the_value(self):
        reply, outputs = self.execute(
            'func k(t gpu.Thread) { fmt.Println("kernel") }\nfmt.Println("héllo")\ngpu.Run(k, 1)\n6 * 7')
        self.assertEqual((reply["status"], reply["execution_count"]), ("ok", 1))
        self.assertEqual("".join(o["text"] for o in outputs[:-1]), "héllo\nkernel\n")
        self.assertEqual(outputs[-1]["data"], {"text/plain": "42"})
        self.assertEqual(self.execute('println("e")')[1], [{"name": "stderr", "text": "e\n"}])
        self.assertEqual(self.execute('fmt.Println("e")', silent=True)[1], [])

    def test_a_flood_arrives_whole(self):
        _, outputs = self.execute('for i := range 200_000 { fmt.Println("é", i) }')
        self.assertTrue("".join(o["text"] for o in outputs) == "".join(f"é {i}\n" for i in range(200_000)))

    def test_an_error_aborts_waiting_cells(self):
        self.execute("x := 1")
        for code in ["time.Sleep(time.Second); panic(`p`)", "x = 2"]:
            self.client.execute(code)
        first, second = (self.client.get_shell_msg(timeout=PATIENCE)["content"] for _ in range(2))
        self.assertEqual((first["ename"], first["evalue"], second["status"]), ("panic", "p", "aborted"))
        self.assertIn("cell 2:1:", first["traceback"][0])
        self.assertEqual(self.value("x"), "1")

    def test_interrupt(self):
        reply, _ = self.execute('x := 1; fmt.Println("going"); for {}', on_output=self.manager.interrupt_kernel)
        self.assertEqual(reply["ename"], "interrupted")
        self.assertEqual(self.value("x"), "1")

    def test_restart(self):
        self.execute("x := 1")
        self.manager.restart_kernel()
        self.client.wait_for_ready(PATIENCE)
        self.assertEqual(self.execute("x")[0]["evalue"], "undefined: x")

    def test_is_complete_and_heartbeat(self):
        for code, status in {"x := 1": "complete", "func f() {": "incomplete", "%%cuda\nint x;": "incomplete"}.items():
            self.client.is_complete(code)
            self.assertEqual(self.client.get_shell_msg(timeout=PATIENCE)["content"]["status"], status)
        self.assertTrue(self.client.hb_channel.is_beating())

    def test_bad_messages_are_dropped(self):
        self.execute("n := 0")
        shell = self.client.shell_channel.socket
        once = self.client.session.serialize(self.client.session.msg("execute_request", {"code": "n++"}))
        for key in [b"", b"wrong"]:
            Session(key=key).send(shell, "execute_request", {"code": "n += 10"})
        for frames in [once, once, once[:3], [b"noise"]]:
            shell.send_multipart(frames)
        self.assertEqual(self.value("n"), "1")

    def test_bad_peers_disturb_nothing(self):
        greeting = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(20, b"\0") + bytes(32)
        ready = b"\x04\x1c\x05READY\x0bSocket-Type\0\0\0\x06DEALER"
        huge = struct.pack(">Q", 1 << 45)
        for data in [b"", b"GET / HTTP/1.1\r\n" * 9, greeting + b"\x06" + huge,
                     greeting + b"\x04\x09\x05READY\x0bSo", greeting + ready + b"\x02" + huge]:
            peer = socket.create_connection((self.manager.ip, self.manager.shell_port))
            self.addCleanup(peer.close)
            peer.sendall(data)
        self.assertEqual(self.value("1 + 1"), "2")


unittest.main()
