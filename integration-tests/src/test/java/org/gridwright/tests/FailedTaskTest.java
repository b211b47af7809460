package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.gridwright.cluster.MiniCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sites let a job succeed although some of its tasks failed. Ours must not. */
@Tag("slow")
final class FailedTaskTest {
  private static final String TOLERANCE = "mapreduce.map.failures.maxpercent";
  private static final String[] FOUR_MAPPERS = {
    "-D", "mapreduce.input.fileinputformat.split.maxsize=12000000",
    "-D", "mapreduce.map.maxattempts=1",
    "-D", "mapreduce.task.io.sort.mb=20"
  };

  @TempDir static File dir;
  private static Cluster cluster;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(new MiniCluster(dir, new Configuration(false), 1, false).withYarn());
    // One bad line, where the sample does not look.
    String generate = "\"$0\" generate point 2000000 | sed '900001s/^./x/' > \"$1\"";
    Command.run(Map.of(), "sh", "-c", generate, Command.GRIDWRIGHT, dir + "/points.csv").succeeds();
    cluster.fs.copyFromLocalFile(new Path(dir + "/points.csv"), new Path("/points.csv"));
    cluster.gridwright("plan", "hdfs:///points.csv", dir + "/plan.json").succeeds();
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  /** A final setting survives our own, and leaves it to the commit. */
  private static Cluster tolerant() throws IOException {
    return cluster.withSite(TOLERANCE, 50, true);
  }

  @Test
  void theJarPublishesNothing() throws Exception {
    tolerant()
        .jar("index", FOUR_MAPPERS, "/points.csv", "/jar/index")
        .failsWith("map task 1 of 4 did not finish");
    assertEquals(List.of(), Data.names(cluster.conf(), "/jar"));
  }

  @Test
  void submitPublishesNothing() throws Exception {
    tolerant()
        .gridwright("submit", FOUR_MAPPERS, "/points.csv", "/submit/index", "--reducers", 2)
        .failsWith("map task 1 of 4 did not finish");
    assertEquals(List.of(), Data.names(cluster.conf(), "/submit"));
  }

  @Test
  void streamingByHandIsNotCommitted() throws Exception {
    String[] settings = {
      "-D", TOLERANCE + "=50", "-D", "mapreduce.map.maxattempts=1", "-D", "mapreduce.job.maps=2"
    };
    StreamingTest.byHand(
            cluster, dir + "/plan.json", "rawbytes", 2, "/points.csv", "/by-hand", settings)
        .succeeds();
    cluster.gridwright("commit", "hdfs:///by-hand").failsWith("map task 0 of 2 did not finish");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theQueryJobPublishesNothing(boolean isFinal) throws Exception {
    String index = "/damaged-" + isFinal;
    String[] taskForEachFile = {
      "-D", "mapreduce.input.fileinputformat.split.maxsize=4", "-D", "mapreduce.map.maxattempts=1"
    };
    Data.write(cluster.conf(), "/two.csv", List.of("1,1", "9,9"));
    cluster.gridwright("index", "hdfs:///two.csv", "hdfs://" + index, "--cells", 2).succeeds();
    Data.write(cluster.conf(), index + "/data_00002", List.of("9,x"));
    cluster
        .withSite(TOLERANCE, 50, isFinal)
        .jar("query", taskForEachFile, index, "/query/matches", "rect:0,0,10,10")
        .failsWith(isFinal ? "only 1 of the job's 2 map tasks finished" : "the job failed");
    assertEquals(List.of(), Data.names(cluster.conf(), "/query"));
  }
}
