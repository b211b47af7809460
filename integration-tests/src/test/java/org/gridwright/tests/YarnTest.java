package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.gridwright.Rectangle;
import org.gridwright.cluster.MiniCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs in real containers, which get our code only from the jar or the file that the job ships. */
final class YarnTest {
  private static final List<String> RECORDS = Data.rectangles(20_000);
  private static final String[] OPTIONS = {"--shape", "rect", "--sindex", "str+", "--cells", "9"};
  private static final String[] TWO_MAPPERS = {
    "-D", "mapreduce.input.fileinputformat.split.maxsize=600000"
  };

  @TempDir static File dir;
  private static Cluster cluster;

  @BeforeAll
  static void start() throws IOException {
    cluster = new Cluster(new MiniCluster(dir, new Configuration(false), 1, false).withYarn());
    Data.write(cluster.conf(), "/rects.csv", RECORDS);
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  @Test
  void theJarRuns() throws Exception {
    String log =
        cluster
            .jar("index", TWO_MAPPERS, "/rects.csv", "/odd, #1%/jar", OPTIONS, "--reducers", 2)
            .succeeds()
            .err();
    assertTrue(log.contains("Launched reduce tasks=") && log.contains("RECORDS_READ=20000"), log);
    cluster.index("/odd, #1%/jar").holdsExactly(RECORDS);
  }

  @Test
  void streamingRuns() throws Exception {
    String log =
        cluster
            .gridwright("submit", TWO_MAPPERS, "/rects.csv", "/streaming", OPTIONS, "--reducers", 2)
            .succeeds()
            .err();
    assertTrue(log.contains("Launched reduce tasks=") && log.contains("RECORDS_READ=20000"), log);
    // A split without hosts makes an "Other local" task.
    assertFalse(log.contains("Other local map tasks"), log);
    cluster.index("/streaming").holdsExactly(RECORDS);
  }

  private static String[] troubled(int algorithm) {
    return Command.words(
        TWO_MAPPERS,
        "-D",
        "mapreduce.fileoutputcommitter.algorithm.version=" + algorithm,
        "-D",
        "yarn.app.mapreduce.am.job.speculator.class=" + EagerSpeculator.class.getName());
  }

  private static void assertRetriedAndSpeculated(String log) {
    assertTrue(log.contains("Failed map tasks=1") && log.contains("Failed reduce tasks=1"), log);
    assertTrue(log.contains("Launched reduce tasks=4"), log);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  @Tag("slow")
  void theJarSurvivesTasksThatDieAndRunTwice(int algorithm) throws Exception {
    String out = "/jar-retried" + algorithm;
    assertRetriedAndSpeculated(
        cluster
            .jar(
                "index",
                troubled(algorithm),
                DyingFileSystem.settings("tasks"),
                "/rects.csv",
                out,
                OPTIONS,
                "--reducers",
                2)
            .succeeds()
            .err());
    cluster.index(out).holdsExactly(RECORDS);
  }

  /** The attempt that dies has written rows by then, which must not come twice. */
  @Test
  @Tag("slow")
  void aJoinSurvivesATaskThatDies() throws Exception {
    Data.write(cluster.conf(), "/few.txt", RECORDS.subList(0, 300));
    String[] options = {"--left-shape", "rect", "--right-shape", "rect", "--memory", "1m"};
    String[] dying = DyingFileSystem.settings("tasks");
    String log =
        cluster
            .jar("join", TWO_MAPPERS, dying, "/rects.csv", "/few.txt", "/joined", options)
            .succeeds()
            .err();
    assertTrue(log.contains("Failed map tasks=1"), log);
    String alone =
        cluster
            .gridwright("join", "hdfs:///rects.csv", "hdfs:///few.txt", options)
            .succeeds()
            .out();
    List<String> rows = Data.sorted(alone.lines().skip(1).toList());
    assertTrue(rows.size() > 300);
    assertEquals(rows, Data.parts(cluster.conf(), "/joined"));
  }

  /** In each command, the attempt that dies has written two files. */
  @Test
  @Tag("slow")
  void theChangesSurviveATaskThatDies() throws Exception {
    List<String> fixes = RECORDS.subList(0, 500).stream().map(it -> it + " fixed").toList();
    Data.write(cluster.conf(), "/fixes.csv", fixes);
    cluster.gridwright("index", "hdfs:///rects.csv", "hdfs:///changed", OPTIONS).succeeds();
    String[][] commands = {
      {"append", "/fixes.csv", "/changed", "--key=5"},
      {"compact", "/changed"},
      {"delete", "/changed", "--rect=40,-1,42,101"}
    };
    for (String[] command : commands) {
      String[] rest = Arrays.copyOfRange(command, 1, command.length);
      String log =
          cluster.jar(command[0], DyingFileSystem.settings("rewrites"), rest).succeeds().err();
      assertTrue(log.contains("Failed map tasks=1"), log);
    }
    List<String> kept = new ArrayList<>(fixes);
    kept.addAll(RECORDS.subList(fixes.size(), RECORDS.size()));
    kept.removeAll(Set.copyOf(Data.meeting(kept, new Rectangle(40, -1, 42, 101))));
    assertEquals(9, cluster.index("/changed").holdsExactly(kept).parts().size());
    assertEquals(List.of(), Data.names(cluster.conf(), "/changed/_staging"));
    cluster.gridwright("verify", "hdfs:///changed").succeeds();
  }

  /** Hadoop repeats an interrupted job commit only under algorithm 2; under 1 it fails the job. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  @Tag("slow")
  void theApplicationMasterDiesInTheJobCommit(int algorithm) throws Exception {
    String parent = "/recommitted" + algorithm;
    String[] settings = {"-D", "mapreduce.fileoutputcommitter.algorithm.version=" + algorithm};
    Command run =
        cluster.jar(
            "index",
            settings,
            DyingFileSystem.settings("commit"),
            "/rects.csv",
            parent + "/index",
            OPTIONS,
            "--reducers",
            2);
    assertTrue(cluster.fs.delete(DyingFileSystem.DIED, false));
    if (algorithm == 2) {
      run.succeeds();
      cluster.index(parent + "/index").holdsExactly(RECORDS);
    } else {
      run.failsWith("the job failed");
      assertEquals(List.of(), Data.names(cluster.conf(), parent));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  @Tag("slow")
  void streamingSurvivesTasksThatDieAndRunTwice(int algorithm) throws Exception {
    // The dying attempts get a part of their input, so they leave output that looks whole.
    var wrapper =
        Files.writeString(
            dir.toPath().resolve("dying.sh"),
            """
        case $mapreduce_task_attempt_id in
          *_000000_0) head -n 500 | ./gridwright "$@"; kill -9 $$ ;;
          *) exec ./gridwright "$@" ;;
        esac
        """);
    String out = "/streaming-retried" + algorithm;
    cluster.gridwright("plan", "hdfs:///rects.csv", dir + "/plan.json", OPTIONS).succeeds();
    Command run =
        cluster.streaming(
            troubled(algorithm),
            "-D",
            "mapreduce.job.reduces=2",
            "-D",
            "mapreduce.fileoutputcommitter.marksuccessfuljobs=false",
            "-files",
            Command.GRIDWRIGHT + "," + dir + "/plan.json," + wrapper,
            "-input",
            "/rects.csv",
            "-output",
            out,
            "-lazyOutput",
            "-mapper",
            "sh dying.sh map --plan plan.json --text",
            "-reducer",
            "sh dying.sh reduce --plan plan.json --text");
    assertRetriedAndSpeculated(run.succeeds().err());
    cluster.gridwright("commit", cluster.url(out)).succeeds();
    cluster.gridwright("commit", cluster.url(out)).succeeds();
    cluster.index(out).holdsExactly(RECORDS);
  }

  /** The NodeManager kills a container over 1 GiB, and the default heap is touched in full. */
  @ParameterizedTest
  @ValueSource(strings = {"--sindex=rtree", "--format=parquet --crs=4326 --to-crs=4087"})
  @Tag("slow")
  void nativeMemoryFitsBesideAFullDefaultHeap(String packed) throws Exception {
    String index = "/full" + packed.replaceAll("[= ]", "-");
    Command.run(
            Map.of(),
            "sh",
            "-c",
            "\"$0\" generate point 6000000 > \"$1\"",
            Command.GRIDWRIGHT,
            dir + "/points.csv")
        .succeeds();
    cluster.fs.copyFromLocalFile(new Path(dir + "/points.csv"), new Path("/points.csv"));
    String heap = ".java.opts=-Xms820m -Xmx820m -XX:+AlwaysPreTouch";
    String log =
        cluster
            .jar(
                "index",
                "-D",
                "mapreduce.map.memory.mb=1024",
                "-D",
                "mapreduce.reduce.memory.mb=1024",
                "-D",
                "mapreduce.map" + heap,
                "-D",
                "mapreduce.reduce" + heap,
                "/points.csv",
                index,
                packed.split(" ", -1),
                "--cells",
                4)
            .succeeds()
            .err();
    System.out.println(log);
    assertFalse(log.contains("Failed map tasks") || log.contains("Failed reduce tasks"), log);
    assertEquals(
        "6000000\n",
        cluster
            .gridwright("query", "hdfs://" + index, "rect:-1e9,-1e9,1e9,1e9", "--count")
            .succeeds()
            .out());
    cluster.gridwright("verify", "hdfs://" + index).succeeds();
  }
}
