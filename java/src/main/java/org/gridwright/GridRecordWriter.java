package org.gridwright;

import java.io.Closeable;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.util.Progressable;
import org.gridwright.internal.CellWriter;

/**
 * Writes records into one file for each cell, and on {@link #commit} the master.
 *
 * <pre>{@code
 * conf.set("sindex", "grid");
 * CellInfo[] cells = new GridInfo(0, 0, 10, 10, 2, 2).getAllCells();
 * try (GridRecordWriter<Point> writer = new GridRecordWriter<>(new Path("out"), conf, "", cells)) {
 *   writer.write(new Point(1, 2));
 *   writer.commit();
 * }
 * }</pre>
 *
 * <p>Records reach the engine in batches, so a bad one may fail a later call. After a failure every
 * call fails, and no master is written. Threads may share a writer.
 *
 * @param <S> a {@link Shape}, or a {@code Text} whose box the engine parses
 */
public class GridRecordWriter<S extends Writable> implements Closeable {
  private final CellWriter writer;

  /**
   * Opens a writer.
   *
   * @param outDir the index's directory; in a task, null means the attempt's work directory
   * @param job holds {@code sindex}, the output compression and the {@code gridwright.*} keys; may
   *     be null
   * @param prefix starts the file names, so that writers can share a directory; may be null
   * @param cells null for those of {@link SpatialSite#setPlan}, or else for none
   */
  public GridRecordWriter(Path outDir, Configuration job, String prefix, CellInfo[] cells)
      throws IOException {
    writer =
        CellWriter.direct(
            job == null ? new Configuration() : job, outDir, prefix, SpatialSite.format(cells));
  }

  /** Appends to a cell or, if the id is negative, closes that cell and ignores the shape. */
  public void write(int cellId, S shape) throws IOException {
    writer.write(cellId, shape);
  }

  /** Stores the shape where the kind of index says: in one cell, or in all that it touches. */
  public void write(S shape) throws IOException {
    writer.write(NullWritable.get(), shape);
  }

  /** The same as {@link #write(Writable)}. */
  public void write(NullWritable key, S shape) throws IOException {
    write(shape);
  }

  /** Appends to the cell with this box, which is added if it is new. */
  public void write(Rectangle region, S shape) throws IOException {
    writer.write(region, shape);
  }

  /** Closes every cell and writes the master. A second call does nothing. */
  public void commit() throws IOException {
    writer.commit();
  }

  /**
   * The same as {@link #commit}, but it does nothing once the writer is closed or aborted.
   *
   * @param progress is told while the files are being finished; may be null
   */
  public void close(Progressable progress) throws IOException {
    writer.close(progress);
  }

  /**
   * Publishes nothing, since it is also called when an exception leaves a {@code try} block.
   *
   * @throws IOException if records were written, and neither committed nor aborted
   */
  @Override
  public void close() throws IOException {
    writer.closeUnpublished();
  }

  /** Gives up: frees the writer, removes its files, and writes no master. */
  public void abort() {
    writer.abort();
  }
}
