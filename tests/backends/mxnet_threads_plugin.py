"""MXNet, which writes down how many threads it has once each cell has made a call."""

import os
import time

from benchgrid import backend


@backend("counting-mxnet")
class CountingMxnet:
    def __new__(cls, target):
        from benchgrid.backends.mxnet import Mxnet

        class Counting(Mxnet):
            def prepare(self, *arguments):
                call = super().prepare(*arguments)
                call.run()
                time.sleep(0.3)  # for dismissed threads to end
                with open(os.environ["COUNTS"], "a") as counts:
                    print(len(os.listdir("/proc/self/task")), file=counts)
                return call

        return Counting(target)
