package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.util.Tool;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;

/** Builds new files for an index's cells, and commits them as its next version. */
final class AppendJob extends Configured implements Tool {
  @Override
  public int run(String[] args) throws IOException, InterruptedException, ClassNotFoundException {
    Job job = Job.getInstance(getConf());
    Configuration conf = job.getConfiguration();
    conf.setIfUnset(MRJobConfig.JOB_NAME, "gridwright append");
    long build = Native.planAppend(new HadoopStorage(conf), args, conf::set);
    if (build != 0) {
      IndexJob.complete(job, build, getConf());
    }
    return 0;
  }
}
