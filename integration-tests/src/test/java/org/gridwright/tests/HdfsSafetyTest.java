package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.StreamSupport;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.metrics2.MetricsRecord;
import org.apache.hadoop.metrics2.impl.MetricsCollectorImpl;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The safe defaults, on HDFS and in the jar. */
final class HdfsSafetyTest {
  private static final List<String> ALL = Data.rectangles(9_000);

  @TempDir static File dir;
  private static Cluster cluster;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(dir);
    for (int part = 0; part < 3; part++) {
      Data.write(cluster.conf(), "/" + part, ALL.subList(part * 3_000, (part + 1) * 3_000));
    }
    Data.write(cluster.conf(), "/none", List.of());
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  private static long syncsOfDataNode() {
    String name = cluster.mini.hdfs().getDataNodes().get(0).getMetrics().name();
    var collector = new MetricsCollectorImpl();
    DefaultMetricsSystem.instance().getSource(name).getMetrics(collector, true);
    // In Hadoop 3.3 the class of a record is not public.
    MetricsRecord record = collector.getRecords().get(0);
    return StreamSupport.stream(record.metrics().spliterator(), false)
        .filter(it -> it.name().equals("FsyncCount"))
        .mapToLong(it -> it.value().longValue())
        .sum();
  }

  private static long syncsDuring(Callable<?> work) throws Exception {
    long before = syncsOfDataNode();
    work.call();
    return syncsOfDataNode() - before;
  }

  @Test
  void theDataNodesSyncEveryFile() throws Exception {
    String[] options = {"--cells=20", "--shape=rect"};
    assertTrue(syncsDuring(() -> cluster.job("index", "/0", "/synced", options)) >= 20);
    long syncs = syncsDuring(() -> cluster.job("query", "/synced", "/matches"));
    int parts = cluster.fs.globStatus(new Path("/matches/part-*")).length;
    assertTrue(parts > 0 && syncs >= parts, syncs + " syncs of " + parts + " parts");
    assertTrue(
        syncsDuring(() -> cluster.gridwright("append", "hdfs:///1", "hdfs:///synced")) >= 20);
    assertEquals(0, syncsDuring(() -> cluster.job("index", "/0", "/quick", "--no-sync", options)));
    assertEquals(0, syncsDuring(() -> cluster.job("query", "/quick", "/all", "--no-sync")));
    cluster.index("/quick").holdsExactly(ALL.subList(0, 3_000));
  }

  private static String accessOf(Path path) throws IOException {
    FileStatus status = cluster.fs.getFileStatus(path);
    return String.join(" ", status.getOwner(), status.getGroup(), status.getPermission().toString())
        + cluster.fs.getAclStatus(path).getEntries();
  }

  private static void assertAccess(String index, String ofDir, String ofFiles) throws IOException {
    assertEquals(ofDir, accessOf(new Path(index)));
    for (var files = cluster.fs.listFiles(new Path(index), true); files.hasNext(); ) {
      Path file = files.next().getPath();
      assertEquals(ofFiles, accessOf(file), file.toString());
    }
  }

  @ParameterizedTest
  @EnumSource
  void everyWayKeepsThePermissionsAndKnowsTheInputs(Way way) throws Exception {
    String index = "hdfs:///" + way;
    way.index(cluster, "hdfs:///0", index, "--cells=2", "--shape=rect").succeeds();
    for (FileStatus file : cluster.fs.listStatus(new Path(index))) {
      cluster.fs.setOwner(file.getPath(), "owner", "team");
      String acl = "user::rw-,user:auditor:r--,group::---,other::---";
      cluster.fs.setAcl(file.getPath(), AclEntry.parseAclSpec(acl, true));
    }
    cluster.fs.setPermission(new Path(index), new FsPermission("750"));
    String ofDir = accessOf(new Path(index));
    String ofFiles = accessOf(new Path(index, "_master.str"));

    assertEquals(0, cluster.job("append", "/0", "/1", index));
    String said = cluster.gridwright("append", "hdfs:///[0-2]", index).succeeds().err();
    assertTrue(said.contains("2 inputs passed over"), said);
    assertEquals(0, cluster.job("append", "/2", index));
    cluster.gridwright("compact", index).succeeds();
    cluster.index(index).holdsExactly(ALL);
    assertAccess(index, ofDir, ofFiles);

    way.index(cluster, "hdfs:///none", index, "--overwrite").failsWith("no records");
    way.index(cluster, "hdfs:///1", index, "--overwrite", "--shape=rect").succeeds();
    assertAccess(index, ofDir, ofFiles);
  }

  @Test
  void theJarsReadersNameADamagedFile() throws Exception {
    cluster.gridwright("index", "hdfs:///0", "hdfs:///damaged", "--shape=rect").succeeds();
    Path file = new Path("/damaged/data_00001");
    byte[] bytes;
    try (var in = cluster.fs.open(file)) {
      bytes = in.readAllBytes();
    }
    int at = bytes.length - 2;
    bytes[at] = (byte) (bytes[at] == '1' ? '2' : '1');
    try (var out = cluster.fs.create(file, true)) {
      out.write(bytes);
    }
    cluster.jar("query", "/damaged", "/wrong").failsWith("data_00001: it is damaged");
    cluster.jar("join", "/damaged", "/1", "/wrong", "--right-shape=rect").failsWith("damaged");
    cluster.jar("index", "/damaged", "/wrong").failsWith("data_00001: it is damaged");
    assertFalse(cluster.fs.exists(new Path("/wrong")));
  }
}
