"""NumPy, whose calls and a thread that never rests write down when they ran."""

import os
import threading
import time
from pathlib import Path

import numpy as np

from benchgrid import Backend, Call, Namespace, backend


@backend("diary")
class Diary(Backend):
    xp = Namespace(np)
    survives_fork = not os.environ.get("RESIDENT")

    def version(self):
        return "0"

    def start_compiler(self):
        if "COMPILE_S" in os.environ:
            with open(os.environ["DIARY"], "a") as diary:
                print("starting", os.environ["NAME"], 0, os.getpid(), os.getppid(), file=diary)

    def keep_compiled_in(self, folder):
        if "KEEPS" in os.environ:
            Path(self.compiled_folder(), "code").touch()

    def prepare(self, case, function, inputs):
        path = Path(os.environ["DIARY"])
        diary = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        a, b = map(self.put, inputs)
        who = f"{os.environ['NAME']} {len(a)} {os.getpid()} {os.getppid()}"
        os.write(diary, f"set-up {who}\n".encode())

        def spin():
            while True:
                os.write(diary, f"thread {who}\n".encode())
                time.sleep(0.001)

        def compile_once(seconds):
            if os.environ.get("ON_ONE_CPU"):
                os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
            os.write(diary, f"compiling {who}\n".encode())
            end = time.process_time() + seconds
            while time.process_time() < end:
                pass
            os.write(diary, f"compiled {who}\n".encode())

        def run():
            if "COMPILE_S" in os.environ:
                compile_once(float(os.environ.pop("COMPILE_S")))
            if self.survives_fork and not thread.is_alive():
                thread.start()
                pids = {line.split()[3] for line in path.read_text().splitlines()}
                if sum(Path("/proc", pid).exists() for pid in pids) > int(os.environ["MOST_ALIVE"]):
                    raise MemoryError
            os.write(diary, f"call {who}\n".encode())
            time.sleep(float(os.environ["CALL_S"]))
            return a @ b

        thread = threading.Thread(target=spin, daemon=True)
        return Call(run, "eager")
