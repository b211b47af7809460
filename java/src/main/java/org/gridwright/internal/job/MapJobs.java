package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.gridwright.internal.Native;

/** Jobs of maps alone, in which the engine runs each task and gives the bytes of its part. */
final class MapJobs {
  private MapJobs() {}

  /** Runs one whose plan, tasks and output are set. */
  static void complete(Job job, Class<? extends PartMapper> mapper)
      throws IOException, InterruptedException, ClassNotFoundException {
    job.setInputFormatClass(ResultInputFormat.class);
    job.setMapperClass(mapper);
    job.setOutputFormatClass(ResultOutputFormat.class);
    job.setNumReduceTasks(0);
    job.setOutputKeyClass(NullWritable.class);
    job.setOutputValueClass(BytesWritable.class);
    PlanFile.ship(job);
    Main.complete(job);
  }

  /** Runs one for each step of a change. */
  static Native.StepRunner forSteps(Configuration conf) {
    return (name, settings) -> {
      Job job = Job.getInstance(conf, conf.get(MRJobConfig.JOB_NAME, "gridwright") + ": " + name);
      for (int at = 0; at < settings.length; at += 2) {
        job.getConfiguration().set(settings[at], settings[at + 1]);
      }
      complete(job, ChangeMapper.class);
    };
  }
}
