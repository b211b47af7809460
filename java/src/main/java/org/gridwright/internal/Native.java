package org.gridwright.internal;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.apache.hadoop.util.Progressable;

/** The engine's entry points. {@code native/jni} says who owns which memory. */
public final class Native {
  private Native() {}

  /** Takes bytes from the engine. The view is valid only during the call, and must not change. */
  public interface Sink {
    void accept(long tag, ByteBuffer view) throws IOException, InterruptedException;
  }

  /** Takes the settings that a job needs. */
  public interface SettingSink {
    void put(String key, String value);
  }

  /** Takes what a task adds to its job's counters. */
  public interface CounterSink {
    void add(String name, long amount);
  }

  /** Gives the sums of a finished job's counters. */
  public interface CounterSource {
    long get(String name);
  }

  /** Takes a task, the file and offset that it should run near, and how much it reads. */
  public interface SplitSink {
    void add(String task, String file, long start, long length) throws IOException;
  }

  /** Runs a step of a change as a job of maps, whose settings are keys and values in turn. */
  public interface StepRunner {
    void run(String name, String[] settings)
        throws IOException, InterruptedException, ClassNotFoundException;
  }

  /** A call that fails only if its arguments are wrong or the library is missing. */
  public interface Call<T> {
    T run() throws IOException;
  }

  public static <T> T unchecked(Call<T> call) {
    try {
      NativeLibrary.load();
      return call.run();
    } catch (UsageException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  static native void startLogging(NativeLog log, int level);

  /** Frees whatever the handle names. A stale handle is ignored. */
  public static native void release(long handle);

  public static native String[] gridCells(String extent, int columns, int rows) throws IOException;

  /** Returns the text of a {@code GridInfo}. */
  public static native String gridShape(String extent, int cells) throws IOException;

  /** Returns the kind of a plan or an index, all its cells as JSON, and then each cell's text. */
  public static native String[] savedCells(HadoopStorage storage, String path) throws IOException;

  static native void checkSettings(HadoopStorage storage, String[] settings) throws IOException;

  static native long openWriter(HadoopStorage storage, String dir, String[] settings)
      throws IOException;

  static native void write(long writer, ByteBuffer batch, int length) throws IOException;

  static native void closeCell(long writer, int cell, Progressable progress) throws IOException;

  public static native void closeWriter(long writer, Progressable progress) throws IOException;

  static native void commitJob(HadoopStorage storage, String dir, String[] settings)
      throws IOException;

  static native void abortJob(HadoopStorage storage, String dir) throws IOException;

  /** Stages and plans a build, and returns its handle. */
  public static native long planBuild(HadoopStorage storage, String[] args, SettingSink settings)
      throws IOException;

  public static native void describeTask(String task, SplitSink splits) throws IOException;

  /** After a failed job: whether the build has a new plan, under which it is to run again. */
  public static native boolean replanBuild(long build) throws IOException;

  /** Like {@link #planBuild}. Returns 0 if the index has the append's inputs or id already. */
  public static native long planAppend(HadoopStorage storage, String[] args, SettingSink settings)
      throws IOException;

  /** Commits, and returns the summary. That is empty if the job is to run again, on a new plan. */
  public static native String finishBuild(HadoopStorage storage, long build, StepRunner steps)
      throws IOException, InterruptedException, ClassNotFoundException;

  /** Runs the whole command, and returns the summary. */
  public static native String compactIndex(HadoopStorage storage, String[] args, StepRunner steps)
      throws IOException, InterruptedException, ClassNotFoundException;

  /** Like {@link #compactIndex}. A count goes to the sink. */
  public static native String deleteRows(
      HadoopStorage storage, String[] args, StepRunner steps, Sink answer)
      throws IOException, InterruptedException, ClassNotFoundException;

  /** Gives the sink the task's answer. */
  public static native void runChangeTask(
      HadoopStorage storage, String plan, String task, Sink sink, Progressable progress)
      throws IOException, InterruptedException;

  public static native long openMapper(
      HadoopStorage storage, String plan, String task, int reducers) throws IOException;

  /** Returns the share of its task that the mapper has read, or a negative number after all. */
  public static native float mapperProgress(long mapper) throws IOException;

  /** Routes some more records. Each full block goes to the sink, tagged with its key. */
  public static native void stepMapper(long mapper, Sink sink)
      throws IOException, InterruptedException;

  public static native void finishMapper(long mapper, Sink sink, CounterSink counters)
      throws IOException, InterruptedException;

  public static native long openReducer(
      HadoopStorage storage, String plan, String dir, int number, int count) throws IOException;

  public static native void appendBlock(long reducer, ByteBuffer block, int length)
      throws IOException;

  /** Closes the file of the blocks that had this key. */
  public static native void closeDestination(long reducer, long key, Progressable progress)
      throws IOException;

  public static native void finishReducer(long reducer, Progressable progress, CounterSink counters)
      throws IOException;

  /** Stages a query's output, plans, and returns its handle. */
  public static native long planQuery(HadoopStorage storage, String[] args) throws IOException;

  /** Stages a join's output, decides how to join, and returns its handle. */
  public static native long planJoin(HadoopStorage storage, String[] args) throws IOException;

  /** Returns the handle of the next build that is needed, or 0. The last must be finished. */
  public static native long planNextBuild(HadoopStorage storage, long result, SettingSink settings)
      throws IOException;

  public static native void planResultTasks(
      HadoopStorage storage, long result, SettingSink settings) throws IOException;

  /** Gives the sink the bytes of the task's part, in their order. */
  public static native void runResultTask(
      HadoopStorage storage,
      String plan,
      String task,
      Sink sink,
      Progressable progress,
      CounterSink counters)
      throws IOException, InterruptedException;

  /**
   * Ends the job, if each task wrote its part, and returns the summary. A count goes to the sink.
   */
  public static native String finishResult(
      long result, int tasks, CounterSource counters, Sink answer) throws IOException;

  static native void planScans(
      HadoopStorage storage, String index, String[] settings, SplitSink splits) throws IOException;

  static native long openScan(HadoopStorage storage, String scan) throws IOException;

  /**
   * Gives the sink some matches, each after its length, unless there are none. Returns as {@link
   * #mapperProgress} does.
   */
  static native float nextMatches(long scan, Sink sink) throws IOException;
}
