package org.gridwright.internal.job;

import java.io.DataOutputStream;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.GzipCodec;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.TextOutputFormat;
import org.apache.hadoop.util.ReflectionUtils;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Settings;

/** Hadoop's text output, whose files the DataNodes are asked to sync. */
public final class ResultOutputFormat extends TextOutputFormat<NullWritable, Text> {
  @Override
  public RecordWriter<NullWritable, Text> getRecordWriter(TaskAttemptContext task)
      throws IOException {
    Configuration conf = task.getConfiguration();
    CompressionCodec codec =
        getCompressOutput(task)
            ? ReflectionUtils.newInstance(getOutputCompressorClass(task, GzipCodec.class), conf)
            : null;
    Path path = getDefaultWorkFile(task, codec == null ? "" : codec.getDefaultExtension());
    boolean syncs = !conf.getBoolean(Settings.PREFIX + "no-sync", false);
    DataOutputStream file = HadoopStorage.createFile(path.getFileSystem(conf), path, syncs);
    return new LineRecordWriter<>(
        codec == null ? file : new DataOutputStream(codec.createOutputStream(file)));
  }
}
