"""What the driver takes from a SparkSession, and how it sends a task to an executor."""

import json
import pickle
from collections.abc import Callable
from typing import Any

from .. import _native
from .._errors import UsageError
from .._options import is_from, path_text
from ._tokens import has_own_ticket, hdfs_tokens, use_tokens

HADOOP_KEYS = r"^(fs|dfs|hadoop|ipc|gridwright)\."
SCRATCH = "spark.gridwright.scratch"


class Application:
    def __init__(self, spark: Any) -> None:
        if type(spark).__module__.startswith("pyspark.sql.connect"):
            raise UsageError("Spark Connect has no SparkContext; run the job with spark-submit")
        self.spark, context = spark, spark.sparkContext
        state, java = spark._jsparkSession.sessionState(), spark._jvm
        hadoop = state.newHadoopConf()
        # Each call into the JVM is a round trip, so the settings come as one text.
        mapper = java.com.fasterxml.jackson.databind.ObjectMapper()
        settings = json.loads(mapper.writeValueAsString(hadoop.getValByRegex(HADOOP_KEYS)))
        settings["mapreduce.job.user.name"] = context.sparkUser()
        self._recipe = (settings, state.conf().filesMaxPartitionBytes(), context.defaultParallelism)
        self._tokens = hdfs_tokens(java)
        if self._tokens and not has_own_ticket(java):
            use_tokens(self._tokens)
        self.native = _native.Application(*self._recipe)
        self._hadoop = hadoop

    @staticmethod
    def of(*sources: Any) -> "Application":
        """That of the first DataFrame, or else of the active session."""
        from pyspark.sql import SparkSession

        sessions = [it.sparkSession for it in sources if is_from(it, "pyspark")]
        return Application(sessions[0] if sessions else SparkSession.active())

    def path(self, path: Any) -> str:
        """The JVM's working directory need not be Python's."""
        text = path_text(path)
        if text.startswith("/") or ":/" in text:
            return text
        file_system = self.spark._jvm.org.apache.hadoop.fs.FileSystem.get(self._hadoop)
        return f"{file_system.getWorkingDirectory().toString()}/{text}"

    def scratch_dir(self) -> str:
        return self.path(self.spark.conf.get(SCRATCH, "."))

    def task(self, name: str, *arguments: object) -> Callable[..., Any]:
        """Calls that function of `_tasks`. Spark pickles it by value, so it runs without the package."""
        version, pickled = _native.version(), pickle.dumps((self._recipe, self._tokens, arguments))

        def gridwright_task(*given: object) -> Any:
            remedy = "install the driver's wheel on every node, or ship it with --archives"
            try:
                import gridwright
                from gridwright.spark import _tasks, _tokens
            except ImportError as cause:
                raise ImportError(f"this executor lacks gridwright ({cause}); {remedy}") from None
            if gridwright.__version__ != version:
                raise ImportError(f"this executor's gridwright is not {version}; {remedy}")
            recipe, tokens, own = pickle.loads(pickled)
            _tokens.use_tokens(tokens)
            return getattr(_tasks, name)(gridwright._native.Application(*recipe), *own, *given)

        return gridwright_task
