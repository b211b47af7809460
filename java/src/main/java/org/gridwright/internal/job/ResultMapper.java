package org.gridwright.internal.job;

import java.io.IOException;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;

/** Runs a task of a query or a join. */
final class ResultMapper extends PartMapper {
  @Override
  void runTask(HadoopStorage storage, String plan, String work, Native.Sink part, Context task)
      throws IOException, InterruptedException {
    Native.runResultTask(storage, plan, work, part, task, IndexJob.counters(task));
  }
}
