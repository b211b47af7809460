package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.FutureTask;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.util.ToolRunner;
import org.gridwright.Rectangle;
import org.gridwright.internal.job.Main;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The jar on Hadoop's S3A and MinIO, beside the executable. */
@Tag("system")
final class S3aTest {
  private static final List<String> ALL = Data.rectangles(3_000);

  @TempDir static File dir;
  private static MinioServer server;

  @BeforeAll
  static void start() throws Exception {
    server = new MinioServer(dir);
    for (int part = 0; part < 3; part++) {
      Data.write(conf(true), input(part), ALL.subList(part * 1_000, (part + 1) * 1_000));
    }
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  private static String input(int part) {
    return "s3a://bucket/input-" + part;
  }

  /** Without a conditional create, S3A is as it was before Hadoop 3.4.2. */
  private static Configuration conf(boolean hasConditionalCreate) {
    Configuration conf = new Configuration();
    conf.set("fs.s3a.endpoint", server.endpoint);
    conf.set("fs.s3a.endpoint.region", "us-east-1");
    conf.set(
        "fs.s3a.aws.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider");
    conf.set("fs.s3a.access.key", MinioServer.KEY);
    conf.set("fs.s3a.secret.key", MinioServer.SECRET);
    conf.setBoolean("fs.s3a.path.style.access", true);
    conf.setBoolean("fs.s3a.create.conditional.enabled", hasConditionalCreate);
    conf.set("hadoop.tmp.dir", dir + "/tmp");
    conf.set("mapreduce.jobtracker.staging.root.dir", dir + "/staging");
    conf.setInt(Job.COMPLETION_POLL_INTERVAL_KEY, 50);
    conf.setInt(Job.PROGRESS_MONITOR_POLL_INTERVAL_KEY, 50);
    return conf;
  }

  /** Hadoop would otherwise give a test the file system of another, with its settings. */
  @BeforeEach
  void forgetFileSystems() throws IOException {
    FileSystem.closeAll();
  }

  private static int job(Configuration conf, Object... args) throws Exception {
    return ToolRunner.run(new Configuration(conf), new Main(), Command.words(args));
  }

  private static Command gridwright(Object... args) throws Exception {
    return Command.run(server.environment(), Command.words(Command.GRIDWRIGHT, Command.words(args)))
        .succeeds();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theJarAndTheExecutableShareALog(boolean hasConditionalCreate) throws Exception {
    Configuration conf = conf(hasConditionalCreate);
    String index = "s3a://bucket/shared-" + hasConditionalCreate;
    assertEquals(
        0, job(conf, "index", input(0), index, "--shape=rect", "--sindex=str+", "--cells=3"));
    assertTrue(Data.names(conf, index).contains("_versions"));
    assertEquals(1, job(conf, "index", input(0), index, "--shape=rect"));
    gridwright("append", input(1), index);
    assertEquals(0, job(conf, "append", input(2), index, "--key=5"));
    assertEquals(0, job(conf, "delete", index, "--rect=20,20,60,60"));
    assertEquals(0, job(conf, "compact", index, "--block-size=1m"));
    List<String> kept = new ArrayList<>(ALL);
    kept.removeAll(Set.copyOf(Data.meeting(ALL, new Rectangle(20, 20, 60, 60))));
    assertEquals(3, StoredIndex.read(conf, index).holdsExactly(kept).parts().size());
    assertEquals(List.of(), Data.names(conf, index + "/_staging"));
    gridwright("verify", index);

    assertEquals(0, job(conf, "query", index, index + "-all"));
    assertEquals(Data.sorted(kept), Data.parts(conf, index + "-all"));
    assertEquals(0, job(conf, "query", index, index + "-counted", "--select=count(*) AS n"));
    assertEquals(List.of("" + kept.size()), Data.parts(conf, index + "-counted"));
    assertEquals(0, job(conf, "index", input(1), index, "--shape=rect", "--overwrite"));
    StoredIndex.read(conf, index).holdsExactly(ALL.subList(1_000, 2_000));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void ofWritersThatRaceNoneIsLost(boolean hasConditionalCreate) throws Exception {
    Configuration conf = conf(hasConditionalCreate);
    String index = "s3a://bucket/raced-" + hasConditionalCreate;
    gridwright("index", input(0), index, "--shape=rect", "--cells=2");
    List<FutureTask<Integer>> writers = new ArrayList<>();
    for (int writer = 0; writer < 4; writer++) {
      String id = "--id=" + writer;
      writers.add(new FutureTask<>(() -> job(conf, "append", input(1), index, id)));
      new Thread(writers.get(writer)).start();
    }
    for (FutureTask<Integer> writer : writers) {
      assertEquals(0, writer.get());
    }
    assertEquals("5000\n", gridwright("query", index, "--count").out());
    gridwright("verify", index);
  }

  @Test
  void aJobThatFailsLeavesNoIndex() throws Exception {
    Configuration conf = conf(true);
    conf.set("mapreduce.job.combine.class", Forgetful.class.getName());
    assertEquals(
        1, job(conf, "index", input(0), "s3a://bucket/failed", "--shape=rect", "--cells=3"));
    assertFalse(
        new Path(input(0))
            .getFileSystem(conf)
            .listFiles(new Path("s3a://bucket/failed"), true)
            .hasNext());
  }

  /** Loses the blocks of the second cell. */
  static final class Forgetful
      extends Reducer<LongWritable, BytesWritable, LongWritable, BytesWritable> {
    @Override
    protected void reduce(LongWritable key, Iterable<BytesWritable> blocks, Context task)
        throws IOException, InterruptedException {
      if (key.get() != 2) {
        super.reduce(key, blocks, task);
      }
    }
  }

  @Test
  void aJoinBuildsItsTemporaryIndexesThere() throws Exception {
    Configuration conf = conf(true);
    Data.write(
        conf,
        "s3a://bucket/many",
        Data.rectangles(20_000).stream()
            .map(it -> it.replaceAll("^([^,]*),([^,]*),.*", "$1,$2"))
            .toList());
    String[] join = {"join", "s3a://bucket/many", "s3a://bucket/many"};
    assertEquals(0, job(conf, join, "s3a://bucket/pairs", "--memory=1m", "--count"));
    assertEquals(gridwright(join, "--count").sortedLines(), Data.parts(conf, "s3a://bucket/pairs"));
  }
}
