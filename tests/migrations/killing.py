"""`python -m tests.migrations.killing URL` upgrades a database in tries that die by SIGKILL.

Each dies just after the first command of a kind that no earlier one died at, and prints that kind.
"""

import asyncio
import os
import signal
import sys
from multiprocessing import SimpleQueue

from pymongo import MongoClient, monitoring

from kernelgraph.db.migrations.steps import to_format_9
from kernelgraph.resolvers.service import open_store

WRITES = ("insert", "update", "findAndModify", "dropIndexes", "renameCollection")
# The small collections are created side by side, so the large ones stand for them all.
CREATIONS, LARGE = ("create", "createIndexes"), ("runs", "implementations", "events")


class Killer(monitoring.CommandListener):
    def __init__(self, spared, deaths):
        self.spared, self.deaths, self.kinds = spared, deaths, {}

    def started(self, event):
        name = event.command_name
        target = str(event.command[name]).split(".")[-1]
        if name in WRITES or (name in CREATIONS and target.startswith(LARGE)):
            self.kinds[event.request_id] = f"{name} {target}"
        if name == "update" and event.command["updates"][0]["q"].get("_id") == "format":
            self.kinds[event.request_id] = f"format {event.command['updates'][0]['u']}"

    def succeeded(self, event):
        if (kind := self.kinds.get(event.request_id)) and kind not in self.spared:
            self.deaths.put(kind)
            os.kill(os.getpid(), signal.SIGKILL)

    def failed(self, event):
        pass


async def upgrade(url):
    async with open_store(url):
        pass


def main(url):
    to_format_9._AT_ONCE = 2
    spared, deaths = set(), SimpleQueue()
    while True:
        if not (child := os.fork()):
            with MongoClient(url) as client:
                # This spares the wait for the dead process's lock to lapse.
                client.get_default_database().meta.delete_one({"_id": "migration"})
            monitoring.register(Killer(spared, deaths))
            asyncio.run(upgrade(url))
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != -signal.SIGKILL:
            return status
        spared.add(kind := deaths.get())
        print(kind, flush=True)
        deaths = SimpleQueue()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
