package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.util.Tool;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;
import org.gridwright.internal.Settings;

/** Plans on the client, builds the index beside its output, and moves it into place. */
final class IndexJob extends Configured implements Tool {
  static final String COUNTERS = "gridwright";
  static final String TASKS = Settings.PREFIX + "internal.tasks";

  @Override
  public int run(String[] args) throws IOException, InterruptedException, ClassNotFoundException {
    Job job = Job.getInstance(getConf());
    Configuration conf = job.getConfiguration();
    complete(job, Native.planBuild(new HadoopStorage(conf), args, conf::set), getConf());
    return 0;
  }

  /**
   * Runs the tasks of a build that is planned, and finishes it. Further jobs start from {@code
   * usual}.
   */
  static void complete(Job job, long build, Configuration usual)
      throws IOException, InterruptedException, ClassNotFoundException {
    try {
      job.setJobName(job.getConfiguration().get(MRJobConfig.JOB_NAME, "gridwright index"));
      job.setInputFormatClass(TaskInputFormat.class);
      job.setMapperClass(BlockMapper.class);
      job.setPartitionerClass(BlockPartitioner.class);
      job.setReducerClass(BlockReducer.class);
      job.setOutputKeyClass(LongWritable.class);
      job.setOutputValueClass(BytesWritable.class);
      job.setOutputFormatClass(BlockOutputFormat.class);
      PlanFile.ship(job);
      Configuration unsubmitted = new Configuration(job.getConfiguration());
      String summary = attempt(job, build, usual);
      while (summary.isEmpty()) {
        summary = attempt(Job.getInstance(unsubmitted), build, usual);
      }
      System.err.println(summary);
    } finally {
      Native.release(build);
    }
  }

  /** Returns the summary, or nothing if the build has a new plan. */
  private static String attempt(Job job, long build, Configuration usual)
      throws IOException, InterruptedException, ClassNotFoundException {
    if (Main.succeeds(job)) {
      return Native.finishBuild(new HadoopStorage(usual), build, MapJobs.forSteps(usual));
    }
    if (Native.replanBuild(build)) {
      return "";
    }
    throw Main.failure(job);
  }

  static Native.CounterSink counters(TaskAttemptContext task) {
    return (name, amount) -> task.getCounter(COUNTERS, name).increment(amount);
  }
}
