package org.gridwright.internal.job;

import java.io.IOException;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;

/** Runs a task of a compaction, a delete or a correction. Its part is its answer. */
final class ChangeMapper extends PartMapper {
  @Override
  void runTask(HadoopStorage storage, String plan, String work, Native.Sink part, Context task)
      throws IOException, InterruptedException {
    Native.runChangeTask(storage, plan, work, part, task);
  }
}
