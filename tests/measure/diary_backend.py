"""NumPy, whose calls and a thread that never rests write down when they ran."""

import os
import threading
import time

import numpy as np

from benchgrid import Backend, Call, Namespace, backend


@backend("diary")
class Diary(Backend):
    xp = Namespace(np)

    def version(self):
        return "0"

    def prepare(self, case, function, inputs):
        diary = os.open(os.environ["DIARY"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        a, b = map(self.put, inputs)

        def spin():
            while True:
                os.write(diary, f"thread {len(a)}\n".encode())
                time.sleep(0.001)

        def run():
            if not thread.is_alive():
                thread.start()
            if len(a) == int(os.environ.get("DIES_IN_COMPANY", 0)) and has_company():
                raise MemoryError
            os.write(diary, f"call {len(a)}\n".encode())
            time.sleep(np.random.uniform(0.001, 0.003))
            return a @ b

        thread = threading.Thread(target=spin, daemon=True)
        return Call(run, "eager")


def has_company():
    with open(f"/proc/{os.getppid()}/task/{os.getppid()}/children") as children:
        return len(children.read().split()) > 1
