"""The installed kernel, as Jupyter's own clients meet it. TestJupyterClients runs this."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import jupyter_kernel_test
import nbformat
import psutil
import zmq
from jupyter_client import KernelManager

CURVE = os.environ.get("TEST_CURVE") == "true"
ENDLESS = "while True: pass"


class Conformance(jupyter_kernel_test.KernelTests):
    kernel_name = language_name = "ulplab"
    file_extension = ".ulp"
    code_hello_world = "print('hello, world')"
    code_stderr = "f16(1) * 1e-30"
    completion_samples = [{"text": "%docto", "matches": ["%doctor"]}]
    complete_code_samples = ["1", "print('a')", "%help"]
    incomplete_code_samples = ["print(", "for i in range(3):"]
    invalid_code_samples = ["1 = = 2"]
    code_generate_error = "no_such_name"
    code_execute_result = [{"code": "1 + 2", "result": "3"}, {"code": "6 * 7", "result": "42"}]
    code_display_data = [{"code": "%help", "mime": "text/html"}]
    code_history_pattern = "1 + ?*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "%help"

    @classmethod
    def setUpClass(cls):
        cls.km = manager()
        cls.km.start_kernel()
        cls.kc = cls.km.client()
        cls.kc.start_channels()
        cls.kc.wait_for_ready(30)


class Welcome(jupyter_kernel_test.IopubWelcomeTests):
    kernel_name = "ulplab"
    support_iopub_welcome = True


def manager(**options):
    return KernelManager(kernel_name="ulplab", transport_encryption="required" if CURVE else "disabled", **options)


class Lifecycle(unittest.TestCase):
    def start(self, **options):
        self.km = manager(**options)
        self.km.start_kernel()
        self.addCleanup(self.km.shutdown_kernel, now=True)
        self.kc = self.km.client()
        self.kc.start_channels()
        self.addCleanup(self.kc.stop_channels)
        self.kc.wait_for_ready(30)

    def printed(self, code):
        messages = []
        reply = self.kc.execute_interactive(code, output_hook=messages.append, timeout=30)
        self.assertEqual(reply["content"]["status"], "ok", reply["content"])
        return "".join(m["content"]["text"] for m in messages if m["msg_type"] == "stream")

    def test_interrupt_keeps_variables_and_stops_run_all(self):
        self.start()
        self.printed("x = 5")
        for interrupt in self.km.interrupt_kernel, lambda: self.km.signal_kernel(2):
            endless = self.kc.execute(ENDLESS)
            self.kc.execute("x = 6")
            while self.kc.get_iopub_msg(timeout=30)["parent_header"].get("msg_id") != endless:
                pass
            time.sleep(0.1)
            interrupt()
            self.assertEqual(self.kc.get_shell_msg(timeout=30)["content"]["ename"], "KeyboardInterrupt")
            self.assertEqual(self.kc.get_shell_msg(timeout=30)["content"]["ename"], "ExecutionAborted")
            self.assertEqual(self.printed("print(x)"), "5\n")

    def test_restart_forgets_and_loses_no_output(self):
        self.start()
        self.printed("x = 5")
        old = self.km.provisioner.process
        self.km.restart_kernel()
        self.assertEqual(old.returncode, 0)
        self.assertEqual(self.printed("print('back')"), "back\n")  # with no wait_for_ready
        self.assertEqual(self.kc.execute("x", reply=True, timeout=30)["content"]["status"], "error")
        self.assertTrue(self.kc.is_alive())

    def test_ipc(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.start(transport="ipc", ip=folder + "/k")
        self.assertEqual(self.printed("print('é')"), "é\n")

    def test_shutdown_during_a_cell(self):
        self.start()
        self.kc.execute(ENDLESS)
        self.assertEqual(self.kc.shutdown(reply=True, timeout=30)["content"], {"status": "ok", "restart": False})
        self.assertEqual(self.km.provisioner.process.wait(30), 0)

    def test_launcher_death(self):
        launcher = "from jupyter_client.manager import start_new_kernel as s; import os\n"
        launcher += "km, _ = s(kernel_name='ulplab', stdout=-3); print(km.provisioner.pid, flush=True); os._exit(0)"
        pid = int(subprocess.run([sys.executable, "-c", launcher], stdout=subprocess.PIPE, check=True).stdout)
        deadline = time.monotonic() + 30
        with self.assertRaises(psutil.NoSuchProcess):
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.1)
            raise psutil.NoSuchProcess(pid)

    def test_encryption_is_declared_only_where_it_is_real(self):
        if not CURVE:
            with self.assertRaisesRegex(Exception, "(?i)curve|encryption"):
                KernelManager(kernel_name="ulplab", transport_encryption="required").start_kernel()
            return
        self.start()
        self.assertEqual(self.printed("print('secret')"), "secret\n")
        info = json.loads(Path(self.km.connection_file).read_text())
        with zmq.Context() as context, context.socket(zmq.DEALER) as plain:
            plain.linger = 0
            plain.connect(f"tcp://127.0.0.1:{info['shell_port']}")
            self.km.session.send(plain, "kernel_info_request", {})
            self.assertEqual(plain.poll(500), 0)


class Batch(unittest.TestCase):
    """Programs that run a notebook which `ulplab run` wrote."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "in.ulp").write_text('# %% tags=["parameters"]\nn = 2\n# %%\nprint(n * 21)\n%help\n')
        self.command("./ulplab", "run", self.folder / "in.ulp", "-o", self.folder / "in.ipynb")

    def command(self, *argv):
        done = subprocess.run(argv, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def outputs(self, name):
        notebook = json.loads((self.folder / name).read_text())
        nbformat.validate(notebook)
        return nbformat.read(self.folder / name, 4).cells[-1].outputs

    def test_nbconvert_gives_what_ulplab_run_does(self):
        self.command("jupyter", "nbconvert", "--execute", "--to=notebook", "--output=out", self.folder / "in.ipynb")
        self.assertEqual(self.outputs("out.ipynb")[0].text, "42\n")
        self.assertEqual(self.outputs("out.ipynb"), self.outputs("in.ipynb"))

    def test_papermill(self):
        self.command("papermill", "-l", "python", "-p", "n", "3", self.folder / "in.ipynb", self.folder / "out.ipynb")
        self.assertEqual(self.outputs("out.ipynb")[0].text, "63\n")


if __name__ == "__main__":
    unittest.main(defaultTest=["Conformance", "Lifecycle"] if CURVE else None)
