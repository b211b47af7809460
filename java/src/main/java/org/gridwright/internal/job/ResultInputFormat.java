package org.gridwright.internal.job;

import java.io.IOException;
import java.util.List;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.gridwright.internal.NativeSplit;

/** Gives each mapper one record: the description of its task. */
public final class ResultInputFormat extends InputFormat<NullWritable, Text> {
  @Override
  public List<InputSplit> getSplits(JobContext job) throws IOException {
    return new TaskInputFormat().getSplits(job);
  }

  @Override
  public RecordReader<NullWritable, Text> createRecordReader(
      InputSplit split, TaskAttemptContext task) {
    return new OneTask();
  }

  private static final class OneTask extends RecordReader<NullWritable, Text> {
    private final Text work = new Text();
    private int calls;

    @Override
    public void initialize(InputSplit split, TaskAttemptContext task) {
      work.set(((NativeSplit) split).task());
    }

    @Override
    public boolean nextKeyValue() {
      return ++calls == 1;
    }

    @Override
    public NullWritable getCurrentKey() {
      return NullWritable.get();
    }

    @Override
    public Text getCurrentValue() {
      return work;
    }

    @Override
    public float getProgress() {
      return calls > 1 ? 1 : 0;
    }

    @Override
    public void close() {}
  }
}
