package org.gridwright.internal.job;

import java.io.IOException;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Mapper;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Native;

/** Has the engine run a task, and writes the bytes of its part. */
abstract class PartMapper extends Mapper<NullWritable, Text, NullWritable, BytesWritable> {
  abstract void runTask(
      HadoopStorage storage, String plan, String work, Native.Sink part, Context task)
      throws IOException, InterruptedException;

  @Override
  protected final void map(NullWritable key, Text work, Context task)
      throws IOException, InterruptedException {
    BytesWritable block = new BytesWritable();
    Native.Sink part =
        (tag, view) -> {
          block.setSize(view.remaining());
          view.get(block.getBytes(), 0, block.getLength());
          task.write(key, block);
        };
    String plan = PlanFile.inTask(task.getConfiguration());
    runTask(new HadoopStorage(task.getConfiguration()), plan, work.toString(), part, task);
  }
}
