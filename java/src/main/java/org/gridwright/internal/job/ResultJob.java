package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.util.Tool;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;

/**
 * A query or a join: a map-only job, after a build for each side that needs an index, and before
 * one of its output if that is an index.
 */
final class ResultJob extends Configured implements Tool {
  /** Reads a command's arguments, and returns the handle of its job. */
  interface Planner {
    long plan(HadoopStorage storage, String[] args) throws IOException;
  }

  private final String name;
  private final Planner planner;

  ResultJob(String name, Planner planner) {
    this.name = name;
    this.planner = planner;
  }

  @Override
  public int run(String[] args) throws IOException, InterruptedException, ClassNotFoundException {
    long result = planner.plan(new HadoopStorage(getConf()), args);
    try {
      runBuilds(result);
      Job job = Job.getInstance(getConf(), getConf().get(MRJobConfig.JOB_NAME, name));
      Configuration conf = job.getConfiguration();
      Native.planResultTasks(new HadoopStorage(conf), result, conf::set);
      MapJobs.complete(job, ResultMapper.class);
      Counters counters = job.getCounters();
      if (counters == null) {
        System.err.println("gridwright: the job's counters are gone, so these counts are not true");
      }
      System.err.println(
          Native.finishResult(
              result,
              conf.getInt(MRJobConfig.NUM_MAPS, -1),
              counter ->
                  counters == null
                      ? 0
                      : counters.findCounter(IndexJob.COUNTERS, counter).getValue(),
              Main::print));
      runBuilds(result);
      return 0;
    } finally {
      Native.release(result);
    }
  }

  private void runBuilds(long result)
      throws IOException, InterruptedException, ClassNotFoundException {
    while (true) {
      Job job = Job.getInstance(getConf());
      Configuration conf = job.getConfiguration();
      long build = Native.planNextBuild(new HadoopStorage(conf), result, conf::set);
      if (build == 0) {
        return;
      }
      IndexJob.complete(job, build, getConf());
    }
  }
}
