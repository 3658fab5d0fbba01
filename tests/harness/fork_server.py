"""Loads streamnb and its kernel once, then forks a copy for each command line that it is sent.

Requests and answers are JSON lines. The end of standard input, which comes however the parent
dies, kills the whole process group.
"""

import faulthandler
import gc
import json
import os
import pkgutil
import runpy
import signal
import sys
from importlib import import_module

_SLOW_IMPORTS = ("service.service", "kafka.kafka_python", "kafka.librdkafka")


def serve():
    """Returns only in a child, with the request that it was forked for."""
    codes = {}
    for request in map(json.loads, sys.stdin):
        if "arguments" in request:
            if (pid := os.fork()) == 0:
                return request
            answer, codes[pid] = pid, None
        else:
            pid = request["pid"]
            if codes[pid] is None:  # not yet reaped, so the id is still its own
                os.kill(pid, request["signal"])
                ended, status = os.waitpid(pid, os.WNOHANG)
                codes[pid] = os.waitstatus_to_exitcode(status) if ended else None
            answer = codes[pid]
        print(json.dumps(answer), flush=True)
    return os.killpg(0, signal.SIGKILL)


def become(arguments, log, env, prelude):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in 1, 2:
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    faulthandler.register(signal.SIGUSR1, all_threads=False)
    os.environ.update(env)
    sys.argv = ["streamnb", *arguments]
    if prelude:
        pkgutil.resolve_name(prelude)()
    runpy.run_module("streamnb", run_name="__main__")


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for name in ("cli", *_SLOW_IMPORTS):
        import_module(f"streamnb.{name}")
    import_module("streamnb.warm_up").warm_up()
    gc.freeze()
    become(**serve())
