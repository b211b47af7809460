package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.util.Tool;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;

/** A map-only job that writes the pairs, after a build for each side that needs an index. */
final class JoinJob extends Configured implements Tool {
  @Override
  public int run(String[] args) throws IOException, InterruptedException, ClassNotFoundException {
    long join = Native.planJoin(new HadoopStorage(getConf()), args);
    try {
      partitionSides(join);
      Job job = Job.getInstance(getConf(), getConf().get(MRJobConfig.JOB_NAME, "gridwright join"));
      Configuration conf = job.getConfiguration();
      Native.planJoinTasks(new HadoopStorage(conf), join, conf::set);
      job.setInputFormatClass(JoinInputFormat.class);
      job.setMapperClass(JoinMapper.class);
      job.setOutputFormatClass(ResultOutputFormat.class);
      job.setNumReduceTasks(0);
      job.setOutputKeyClass(NullWritable.class);
      job.setOutputValueClass(Text.class);
      PlanFile.ship(job);
      Main.complete(job);
      Counters counters = job.getCounters();
      if (counters == null) {
        System.err.println("gridwright: the job's counters are gone, so these counts are not true");
      }
      System.err.println(
          Native.finishJoin(
              join,
              conf.getInt(MRJobConfig.NUM_MAPS, -1),
              name ->
                  counters == null ? 0 : counters.findCounter(IndexJob.COUNTERS, name).getValue()));
      return 0;
    } finally {
      Native.release(join);
    }
  }

  private void partitionSides(long join)
      throws IOException, InterruptedException, ClassNotFoundException {
    while (true) {
      Job job = Job.getInstance(getConf());
      Configuration conf = job.getConfiguration();
      long build = Native.planPartitioning(new HadoopStorage(conf), join, conf::set);
      if (build == 0) {
        return;
      }
      IndexJob.complete(job, build);
    }
  }
}
