package org.gridwright.internal;

import java.io.IOException;
import java.util.Locale;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.lib.output.FileOutputCommitter;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.hadoop.util.Progressable;
import org.gridwright.Rectangle;
import org.gridwright.Shape;

/** The one writer behind all three {@code GridRecordWriter}s. */
public final class CellWriter {
  private final long handle;
  private final Progressable progress;
  private final Batch batch = new Batch();
  private final Text line = new Text();
  private boolean closed;
  private boolean hasRecords;
  private boolean isPublished;
  private Exception failure;

  private CellWriter(Configuration conf, Path dir, Settings settings, Progressable progress)
      throws IOException {
    this.progress = progress;
    handle = Native.openWriter(new HadoopStorage(conf), dir.toString(), settings.toArray());
  }

  /** Opens an output format's writer, in the place of the one file that its task would write. */
  public static CellWriter forTask(Configuration conf, Path workFile, Progressable progress)
      throws IOException {
    Settings settings =
        new Settings(conf)
            .with("internal.prefix", workFile.getName())
            .with("internal.opened-by", "format");
    return new CellWriter(conf, workFile.getParent(), settings, progress);
  }

  /**
   * Opens a user's own writer. In an attempt's work directory it leaves the master to the
   * committer.
   */
  public static CellWriter direct(Configuration conf, Path outDir, String prefix, String cells)
      throws IOException {
    String attempt = conf.get(MRJobConfig.TASK_ATTEMPT_ID);
    if (outDir == null && attempt == null) {
      throw new UsageException("outside a task, a GridRecordWriter needs an output directory");
    }
    Path dir = outDir == null ? workPath(conf, attempt) : outDir;
    boolean inAttempt = attempt != null && dir.getName().equals(attempt);
    boolean needsName = inAttempt && (prefix == null || prefix.isEmpty());
    String name =
        needsName
            ? String.format(Locale.ROOT, "part-%05d", conf.getInt(MRJobConfig.TASK_PARTITION, 0))
            : prefix;
    Settings settings =
        new Settings(conf).with("internal.cells", cells).with("internal.prefix", name);
    return new CellWriter(
        conf, dir, settings.with("internal.opened-by", inAttempt ? "user" : null), null);
  }

  private static Path workPath(Configuration conf, String attempt) throws IOException {
    TaskAttemptContext task = new TaskAttemptContextImpl(conf, TaskAttemptID.forName(attempt));
    return FileOutputCommitter.getTaskAttemptPath(task, FileOutputFormat.getOutputPath(task));
  }

  /** The key picks the call. */
  public void write(Object key, Object value) throws IOException {
    if (key instanceof IntWritable) {
      write(((IntWritable) key).get(), value);
    } else if (key == null || key instanceof NullWritable) {
      add(Batch.ROUTED, null, value);
    } else if (key instanceof Rectangle) {
      add(Batch.IN_REGION, (Rectangle) key, value);
    } else {
      throw new UsageException(
          "a key must be an IntWritable, a NullWritable or a Rectangle, not a "
              + key.getClass().getName());
    }
  }

  public void write(int cellId, Object value) throws IOException {
    if (cellId < 0) {
      closeCell(-cellId);
    } else {
      add(cellId, null, value);
    }
  }

  private synchronized void add(int target, Rectangle region, Object value) throws IOException {
    checkOpen();
    hasRecords = true;
    try {
      if (value instanceof Text) {
        batch.add(handle, target, region, null, (Text) value);
      } else if (value instanceof Shape) {
        line.clear();
        batch.add(handle, target, region, ((Shape) value).getMBR(), ((Shape) value).toText(line));
      } else {
        throw new UsageException(
            "a value must be a Shape or a Text, not "
                + (value == null ? "null" : "a " + value.getClass().getName()));
      }
    } catch (IOException | RuntimeException e) {
      failure = e;
      throw e;
    }
  }

  private synchronized void closeCell(int cellId) throws IOException {
    checkOpen();
    try {
      batch.send(handle);
      Native.closeCell(handle, cellId, progress);
    } catch (IOException | RuntimeException e) {
      failure = e;
      throw e;
    }
  }

  private void checkOpen() throws IOException {
    if (closed) {
      throw new IOException("the writer is closed");
    }
    if (failure != null) {
      throw new IOException(
          "the writer failed earlier, so it writes no index: " + failure.getMessage(), failure);
    }
  }

  public synchronized void close(Progressable onProgress) throws IOException {
    if (closed) {
      return;
    }
    try {
      checkOpen();
      batch.send(handle);
      Native.closeWriter(handle, onProgress);
      isPublished = true;
    } finally {
      abort();
    }
  }

  /** Like {@link #close}, but it never returns without an index. */
  public synchronized void commit() throws IOException {
    if (closed && !isPublished) {
      throw new IOException("the writer was closed or aborted, so it writes no index", failure);
    }
    close(null);
  }

  /** Aborts, and fails if that has lost records which nobody has published or given up. */
  public synchronized void closeUnpublished() throws IOException {
    boolean losesRecords = hasRecords && !closed;
    abort();
    if (losesRecords) {
      throw new IOException(
          "the writer was closed without commit(), so its records are discarded and no index is"
              + " written; call commit() after the last write"
              + (failure == null ? "" : ". It had failed: " + failure.getMessage()),
          failure);
    }
  }

  public synchronized void abort() {
    closed = true;
    Native.release(handle);
  }
}
