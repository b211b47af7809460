package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Mapper;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;

/** Has the engine run a task of a query or a join, and writes the bytes of its part. */
public final class ResultMapper extends Mapper<NullWritable, Text, NullWritable, BytesWritable> {
  @Override
  protected void map(NullWritable key, Text work, Context task)
      throws IOException, InterruptedException {
    Configuration conf = task.getConfiguration();
    BytesWritable block = new BytesWritable();

    Native.Sink sink =
        (tag, view) -> {
          block.setSize(view.remaining());
          view.get(block.getBytes(), 0, block.getLength());
          task.write(key, block);
        };
    Native.runResultTask(
        new HadoopStorage(conf),
        PlanFile.inTask(conf),
        work.toString(),
        sink,
        task,
        IndexJob.counters(task));
  }
}
