"""Print, as JSON, what ulplab and ipykernel cost the same client, measured in turns."""

import json
import statistics
import subprocess
import time

import psutil
import zmq
from jupyter_client import KernelManager

STARTS, TRIPS = 5, 300


class Client:
    """Bare sockets: the blocking client's polling and reconnection delays would hide the kernel's time."""

    def __init__(self, manager: KernelManager) -> None:
        self.session = manager.session
        self.shell = self.connect(manager, zmq.DEALER, manager.shell_port)
        self.iopub = self.connect(manager, zmq.SUB, manager.iopub_port)
        self.iopub.subscribe(b"")

    @staticmethod
    def connect(manager: KernelManager, kind: int, port: int) -> zmq.Socket:
        socket = zmq.Context.instance().socket(kind)
        socket.reconnect_ivl, socket.linger, socket.rcvtimeo = 1, 0, 60_000
        socket.connect(f"tcp://{manager.ip}:{port}")
        return socket

    def ask(self, kind: str, content: dict[str, object]) -> None:
        self.session.send(self.shell, kind, content)
        reply = json.loads(self.shell.recv_multipart()[-1])
        assert reply["status"] == "ok", reply

    def run_cell(self) -> float:
        """Return the seconds from the request until both the reply and the idle are in."""
        start = time.perf_counter()
        self.ask("execute_request", {"code": "1 + 1", "silent": False})
        for last in b"execute_result", b"idle":
            while not any(last in frame for frame in self.iopub.recv_multipart()):
                pass
        return time.perf_counter() - start


def measure(kernel: str) -> dict[str, float]:
    manager = KernelManager(kernel_name=kernel)
    start = time.perf_counter()
    manager.start_kernel(stderr=subprocess.DEVNULL)
    try:
        client = Client(manager)
        client.ask("kernel_info_request", {})
        startup = time.perf_counter() - start
        time.sleep(0.3)
        memory = psutil.Process(manager.provisioner.pid).memory_info().rss
        trip = statistics.median(client.run_cell() for _ in range(TRIPS))
        return {"startup-ms": startup * 1e3, "trip-ms": trip * 1e3, "idle-MB": memory / 1e6}
    finally:
        manager.shutdown_kernel(now=True)


def main() -> None:
    rounds = [{kernel: measure(kernel) for kernel in ("ulplab", "python3")} for _ in range(STARTS)]
    medians = {
        kernel: {name: statistics.median(r[kernel][name] for r in rounds) for name in figures}
        for kernel, figures in rounds[0].items()
    }
    print(json.dumps(medians))


if __name__ == "__main__":
    main()
