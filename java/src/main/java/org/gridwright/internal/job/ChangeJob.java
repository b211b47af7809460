package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.util.Tool;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;

/** A compaction or a delete. The engine plans and commits, and asks for a job for each step. */
final class ChangeJob extends Configured implements Tool {
  /** Reads a command's arguments, makes the change, and returns the summary. */
  interface Change {
    String make(HadoopStorage storage, String[] args, Native.StepRunner steps)
        throws IOException, InterruptedException, ClassNotFoundException;
  }

  private final Change change;

  ChangeJob(Change change) {
    this.change = change;
  }

  @Override
  public int run(String[] args) throws IOException, InterruptedException, ClassNotFoundException {
    String summary = change.make(new HadoopStorage(getConf()), args, MapJobs.forSteps(getConf()));
    if (!summary.isEmpty()) {
      System.err.println(summary);
    }
    return 0;
  }
}
