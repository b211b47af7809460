package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.util.Tool;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;
import org.gridwright.internal.Settings;
import org.gridwright.mapreduce.GridInputFormat;

/** A map-only job that copies the matching records. */
final class QueryJob extends Configured implements Tool {
  @Override
  public int run(String[] args) throws IOException, InterruptedException, ClassNotFoundException {
    Job job = Job.getInstance(getConf(), getConf().get(MRJobConfig.JOB_NAME, "gridwright query"));
    Configuration conf = job.getConfiguration();
    long query = Native.planQuery(new HadoopStorage(conf), args, conf::set);
    try {
      FileInputFormat.setInputPaths(job, new Path(conf.getRaw(Settings.PREFIX + "internal.index")));
      job.setInputFormatClass(GridInputFormat.class);
      job.setOutputFormatClass(ResultOutputFormat.class);
      job.setNumReduceTasks(0);
      job.setOutputKeyClass(NullWritable.class);
      job.setOutputValueClass(Text.class);
      Main.complete(job);
      // Submission has set this to the number of splits.
      System.err.println(Native.finishQuery(query, conf.getInt(MRJobConfig.NUM_MAPS, -1)));
      return 0;
    } finally {
      Native.release(query);
    }
  }
}
