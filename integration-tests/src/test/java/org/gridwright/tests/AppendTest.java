package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.apache.hadoop.fs.Path;
import org.gridwright.Rectangle;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Appends and compactions on HDFS, and the jar's changes. */
final class AppendTest {
  private static final List<String> ALL = Data.rectangles(6_000);

  @TempDir static File dir;
  private static Cluster cluster;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(dir);
    for (int part = 0; part < 3; part++) {
      Data.write(cluster.conf(), "/" + part, ALL.subList(part * 2_000, (part + 1) * 2_000));
    }
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  private static void build(String index, String... options) throws Exception {
    assertEquals(0, cluster.job("index", "/0", index, "--cells=4", "--shape=rect", options));
  }

  /** Starts a job, and returns once it has planned. */
  private static void awaitPlan(FutureTask<Command> job, String glob) throws Exception {
    new Thread(job).start();
    while (cluster.fs.globStatus(new Path(glob)).length == 0 && !job.isDone()) {
      Thread.sleep(20);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theJarAndTheExecutableShareAnIndex(boolean isLocal) throws Exception {
    String index = isLocal ? "file:" + dir + "/shared" : "hdfs:///shared";
    build(index, "--sindex=str+");
    for (int repeat = 0; repeat < 2; repeat++) {
      assertEquals(0, cluster.job("append", "/1", index, "--id=one", "--reducers=2", "--sync"));
    }
    cluster.gridwright("append", "hdfs:///2", index).succeeds();
    StoredIndex.read(cluster.conf(), index).holdsExactly(ALL);
    assertEquals(0, cluster.job("compact", index, "--block-size=1m"));
    assertEquals(4, StoredIndex.read(cluster.conf(), index).parts().size());
    cluster.gridwright("compact", index, "--block-size=32k").succeeds();
    assertEquals(0, cluster.job("append", "/1", index, "--id=one"));
    StoredIndex.read(cluster.conf(), index).holdsExactly(ALL);
    cluster.gridwright("verify", index).succeeds();
    assertEquals(0, cluster.job("query", index, "/all-" + isLocal));
    assertEquals(Data.sorted(ALL), Data.parts(cluster.conf(), "/all-" + isLocal));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theJarCorrectsRowsAndAddsColumns(boolean isLocal) throws Exception {
    String index = isLocal ? "file:" + dir + "/corrected" : "hdfs:///corrected";
    Data.write(cluster.conf(), "/old.csv", List.of("id,x,y", "1,1,1", "2,2,2", "3,3,3"));
    Data.write(cluster.conf(), "/more.csv", List.of("id,x,y", "4,4,4"));
    Data.write(cluster.conf(), "/new.csv", List.of("y,x,id,note", "9,9,1,moved", "5,5,5,new"));
    assertEquals(0, cluster.job("index", "/old.csv", index, "--cells=2", "--format=csv"));
    assertEquals(0, cluster.job("append", "/more.csv", index));
    assertEquals(0, cluster.job("append", "/new.csv", index, "--key=id", "--add-columns"));
    assertEquals("1\n", cluster.jar("delete", index, "--where=id = 2", "--count").succeeds().out());
    assertEquals(0, cluster.job("delete", index, "--where=id = 2"));
    cluster.gridwright("verify", index).succeeds();
    assertEquals(
        0, cluster.job("append", "/new.csv", index, "--key=id", "--id=again", "--add-columns"));
    assertEquals(0, cluster.job("query", index, "/corrected-" + isLocal));
    assertEquals(
        List.of("1,9,9,moved", "3,3,3,", "4,4,4,", "5,5,5,new"),
        Data.parts(cluster.conf(), "/corrected-" + isLocal));
  }

  @Test
  void theJarDeletesWhatMeetsAFile() throws Exception {
    build("/filtered", "--sindex=grid");
    Data.write(
        cluster.conf(), "/area.wkt", List.of("POLYGON ((20 20, 60 20, 60 60, 20 60, 20 20))"));
    assertEquals(0, cluster.job("delete", "/filtered", "--intersects=/area.wkt"));
    List<String> kept = new ArrayList<>(ALL.subList(0, 2_000));
    assertTrue(kept.removeAll(Data.meeting(kept, new Rectangle(20, 20, 60, 60))));
    cluster.index("/filtered").holdsExactly(kept);
    assertEquals(2, cluster.job("delete", "/filtered"));
    assertEquals(1, cluster.job("compact", "/nowhere"));
  }

  @Test
  @Tag("slow")
  void aJobWhoseCellsAreSplitMeanwhileRunsAgain() throws Exception {
    String encoding = "--encoding=latin1";
    build("/split", "--format=parquet", encoding);
    FutureTask<Command> job =
        new FutureTask<>(() -> cluster.jar("append", "/1", "/split", encoding));
    awaitPlan(job, "/split/_staging/*/plan.json");
    cluster.gridwright("compact", "hdfs:///split", "--block-size=8k").succeeds();
    String log = job.get().succeeds().err();
    // The job may have been first, and the compaction has then taken its files in.
    assertEquals(
        log.contains("version 2") ? 2 : 1, log.split("completed successfully", -1).length - 1, log);
    cluster.gridwright("verify", "hdfs:///split").succeeds();
    assertTrue(cluster.gridwright("query", "hdfs:///split", "--count").out().startsWith("4000\n"));
  }

  @Test
  @Tag("slow")
  void aJoinHoldsItsVersionThoughAnAppendLands() throws Exception {
    build("/held", "--sindex=str");
    String pairs = cluster.gridwright("join", "hdfs:///held", "hdfs:///held", "--count").out();
    FutureTask<Command> job =
        new FutureTask<>(() -> cluster.jar("join", "/held", "/held", "/pairs/out", "--memory=1m"));
    awaitPlan(job, "/pairs/.out*/plan.json");
    cluster.gridwright("append", "hdfs:///1", "hdfs:///held").succeeds();
    assertTrue(job.get().succeeds().err().contains("\n" + pairs.trim() + " pairs"));
  }

  @Test
  @Tag("slow")
  void eightProcessesAppendWhileOneCompacts() throws Exception {
    File work = new File(dir, "race");
    assertTrue(work.mkdir());
    String script = new File(Command.ROOT, "integration-tests/racing-appends").getAbsolutePath();
    String[] inWork = {"env", "--chdir", work.toString(), script};
    String index = cluster.fs.getUri() + "/raced";
    cluster.run(inWork, Command.GRIDWRIGHT, index, "--sindex=r+tree").succeeds();
  }
}
