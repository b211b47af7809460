package org.gridwright.internal.job;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.GzipCodec;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.ReflectionUtils;
import org.gridwright.internal.HadoopStorage;
import org.gridwright.internal.Settings;

/**
 * Writes the bytes of a part, and asks the DataNodes to sync them. Only lines, which have no
 * extension of their own, are compressed as Hadoop's settings say.
 */
public final class ResultOutputFormat extends FileOutputFormat<NullWritable, BytesWritable> {
  @Override
  public RecordWriter<NullWritable, BytesWritable> getRecordWriter(TaskAttemptContext task)
      throws IOException {
    Configuration conf = task.getConfiguration();
    String extension = conf.get(Settings.PREFIX + "internal.extension", "");
    CompressionCodec codec =
        extension.isEmpty() && getCompressOutput(task)
            ? ReflectionUtils.newInstance(getOutputCompressorClass(task, GzipCodec.class), conf)
            : null;
    String ofCodec = codec == null ? "" : codec.getDefaultExtension();
    Path path = getDefaultWorkFile(task, extension.isEmpty() ? ofCodec : "." + extension);
    boolean syncs = !conf.getBoolean(Settings.PREFIX + "no-sync", false);
    OutputStream file = HadoopStorage.createFile(path.getFileSystem(conf), path, syncs);
    OutputStream out = codec == null ? file : codec.createOutputStream(file);
    return new RecordWriter<NullWritable, BytesWritable>() {
      @Override
      public void write(NullWritable key, BytesWritable bytes) throws IOException {
        out.write(bytes.getBytes(), 0, bytes.getLength());
      }

      @Override
      public void close(TaskAttemptContext attempt) throws IOException {
        out.close();
      }
    };
  }
}
