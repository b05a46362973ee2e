"""A standalone Spark cluster on loopback: a master and two workers, each a process of its own."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pyspark
from support.command import python_path
from support.waiting import PATIENCE, until

# These JVMs do not live long enough to repay the optimising compiler.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true"


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.environment = {
            "SPARK_HOME": str(folder),
            "SPARK_CONF_DIR": str(folder),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(folder / "scratch"),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_DAEMON_JAVA_OPTS": JAVA_OPTIONS,
            "PYSPARK_PYTHON": sys.executable,
            "PYTHONPATH": python_path(),
        }

    def start(self):
        # A home without PySpark's zip file, which each Python worker would have to compile anew.
        for name in ["bin", "jars"]:
            (self.folder / name).symlink_to(Path(pyspark.__file__).with_name(name))
        self._configure({"spark.master.rest.enabled": "false"})
        log = self._start_daemon("master", "master.Master")
        url = until(lambda: re.search(r"Starting Spark master at (\S+)", log.read_text()))[1]
        # Each has a core for the shared session, and one for a job that a test submits.
        for name in ["first", "second"]:
            self._start_daemon(name, "worker.Worker", url, "-c", "2", "-m", "2g", "-d", self.folder / name)
        self._configure(
            {
                "spark.master": url,
                "spark.ui.enabled": "false",
                "spark.ui.showConsoleProgress": "false",
                "spark.driver.host": "127.0.0.1",
                "spark.driver.extraJavaOptions": JAVA_OPTIONS,
                "spark.executor.extraJavaOptions": JAVA_OPTIONS,
                "spark.executor.cores": 1,
                "spark.cores.max": 2,
                "spark.scheduler.minRegisteredResourcesRatio": 1,
                "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{PATIENCE}s",
                "spark.locality.wait": 0,
                "spark.shuffle.io.maxRetries": 0,
                "spark.sql.shuffle.partitions": 2,
                "spark.sql.adaptive.coalescePartitions.enabled": "false",
                "spark.sql.warehouse.dir": self.folder / "warehouse",
            }
        )

    def run(self, name, *words):
        """Starts one of Spark's commands, and returns the process and the path of its log."""
        log = self.folder / f"{name}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [self.folder / "bin" / words[0], *words[1:]],
                env=os.environ | self.environment,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.processes.append(process)
        return process, log

    def kill(self, process):
        """With its children, which are in its group."""
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.processes.remove(process)

    def stop(self):
        for process in self.processes[::-1]:
            self.kill(process)

    def _configure(self, settings):
        (self.folder / "spark-defaults.conf").write_text("".join(f"{k} {v}\n" for k, v in settings.items()))

    def _start_daemon(self, name, kind, *words):
        # Their status pages cannot be turned off. SPARK_LOCAL_IP keeps them to loopback.
        ports = ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0"]
        return self.run(name, "spark-class", f"org.apache.spark.deploy.{kind}", *ports, *words)[1]
