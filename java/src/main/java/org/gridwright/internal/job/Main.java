package org.gridwright.internal.job;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.util.Arrays;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.gridwright.internal.Native;
import org.gridwright.internal.UsageException;
import org.slf4j.LoggerFactory;

/** {@code hadoop jar gridwright.jar COMMAND}. */
public final class Main extends Configured implements Tool {
  private static final String USAGE =
      "Usage: hadoop jar gridwright.jar index [generic options] INPUT... OUTPUT [options]\n"
          + "       hadoop jar gridwright.jar append [generic options] INPUT... INDEX [options]\n"
          + "       hadoop jar gridwright.jar delete [generic options] INDEX [options]\n"
          + "       hadoop jar gridwright.jar compact [generic options] INDEX [options]\n"
          + "       hadoop jar gridwright.jar query [generic options] SOURCE OUTPUT [options]\n"
          + "       hadoop jar gridwright.jar join [generic options] LEFT RIGHT OUTPUT [options]\n"
          + "Add --help to a command for its options.";

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Main(), args));
  }

  @Override
  public int run(String[] args) throws Exception {
    try {
      Tool command = command(args.length == 0 ? "" : args[0]);
      return ToolRunner.run(getConf(), command, Arrays.copyOfRange(args, 1, args.length));
    } catch (UsageException e) {
      if (Arrays.asList(args).contains("--help") || Arrays.asList(args).contains("-h")) {
        System.out.println(e.getMessage());
        return 0;
      }
      System.err.println("gridwright: " + e.getMessage());
      return 2;
    } catch (IOException | IllegalArgumentException e) {
      LoggerFactory.getLogger(Main.class).debug("the command failed", e);
      // Hadoop's messages, such as a bare host name, often make sense only beside their type.
      System.err.println("gridwright: " + (e.getClass() == IOException.class ? e.getMessage() : e));
      return 1;
    }
  }

  private static Tool command(String name) throws UsageException {
    switch (name) {
      case "index":
        return new IndexJob();
      case "append":
        return new AppendJob();
      case "delete":
        return new ChangeJob(
            (storage, args, steps) -> Native.deleteRows(storage, args, steps, Main::print));
      case "compact":
        return new ChangeJob(Native::compactIndex);
      case "query":
      case "rangequery":
        return new ResultJob("gridwright query", Native::planQuery);
      case "join":
        return new ResultJob("gridwright join", Native::planJoin);
      default:
        throw new UsageException(USAGE);
    }
  }

  /** A {@link Native.Sink} for standard output. */
  static void print(long unusedTag, ByteBuffer answer) throws IOException {
    Channels.newChannel(System.out).write(answer);
    if (System.out.checkError()) {
      throw new IOException("cannot write standard output");
    }
  }

  /** Runs a job to its end. */
  static void complete(Job job) throws IOException, InterruptedException, ClassNotFoundException {
    if (!succeeds(job)) {
      throw failure(job);
    }
  }

  static boolean succeeds(Job job)
      throws IOException, InterruptedException, ClassNotFoundException {
    job.setJarByClass(Main.class);
    return job.waitForCompletion(true);
  }

  static IOException failure(Job job) throws IOException, InterruptedException {
    return new IOException(
        "the job failed; the cause is above, or in its tasks' logs. "
            + job.getStatus().getFailureInfo().replaceFirst("^NA$", ""));
  }
}
