"""A PostgreSQL server and a Spark cluster on loopback, for tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import ibis
import pyarrow.parquet as pq


@dataclass
class Postgres:
    """A server whose `reader` may select from what `load` made, and may create nothing."""

    url: str  # The reader's, with its password.
    password: str
    reader: ibis.BaseBackend
    admin: ibis.BaseBackend

    def load(self, name, arrow):
        """Store an Arrow table, NaN and NULL kept apart, and return it as the reader sees it."""
        from psycopg import sql

        self.admin.create_table(name, schema=ibis.Schema.from_pyarrow(arrow.schema))
        table = sql.Identifier(name)
        with self.admin.con.cursor() as cursor:
            with cursor.copy(sql.SQL("COPY {} FROM STDIN").format(table)) as copy:
                for row in zip(*(column.to_pylist() for column in arrow.columns), strict=True):
                    copy.write_row(row)
            cursor.execute(sql.SQL("ANALYZE {}").format(table))
        return self.reader.table(name)


def postgres_programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


@contextmanager
def postgres():
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    password, admin_password = secrets.token_hex(8), secrets.token_hex(8)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="azoic-postgres-") as folder:
        Path(folder, "password").write_text(admin_password)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [postgres_programs() / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=admin", "--auth=scram-sha-256", "--pwfile=password",
            "--no-sync", "--encoding=UTF8", "--locale=C")  # fmt: skip
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            admin = ibis.connect(f"postgres://admin:{admin_password}@127.0.0.1:{port}/postgres")
            admin.con.execute(f"""
                CREATE ROLE reader LOGIN PASSWORD '{password}';
                ALTER ROLE reader SET default_transaction_read_only = on;
                REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC;
                REVOKE CREATE ON SCHEMA public FROM PUBLIC;
                ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader;
            """)
            url = f"postgres://reader:{password}@127.0.0.1:{port}/postgres"
            yield Postgres(url, password, ibis.connect(url), admin)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@dataclass
class Spark:
    """A cluster of two executors, each a process with one core."""

    session: object
    backend: ibis.BaseBackend
    folder: Path

    def load(self, name, arrow):
        """Store an Arrow table as two Parquet files, one for each executor, and return it."""
        (self.folder / name).mkdir()
        half = len(arrow) // 2
        pq.write_table(arrow.slice(0, half), self.folder / name / "0.parquet")
        pq.write_table(arrow.slice(half), self.folder / name / "1.parquet")
        return self.read(name, self.folder / name)

    def read(self, name, path):
        self.session.read.parquet(str(path)).createOrReplaceTempView(name)
        return self.backend.table(name)


@contextmanager
def spark(executor_megabytes=1024):
    import pyspark

    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        PYSPARK_PYTHON=sys.executable,
    )
    with tempfile.TemporaryDirectory(prefix="azoic-spark-") as folder:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.executor.memory": f"{executor_megabytes}m",
            "spark.local.dir": folder,
            "spark.log.level": "ERROR",
            "spark.sql.shuffle.partitions": 2,
            "spark.sql.warehouse.dir": folder,
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
        builder = pyspark.sql.SparkSession.builder
        master = f"local-cluster[2,1,{executor_megabytes}]"
        session = builder.master(master).config(map=settings).getOrCreate()
        try:
            yield Spark(session, ibis.pyspark.connect(session), Path(folder))
        finally:
            session.stop()
