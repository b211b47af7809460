package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The jar filters, computes and groups as the executable does, on HDFS. */
final class ResultJobTest {
  private static final String[] SEVERAL_MAPPERS = {"-D", FileInputFormat.SPLIT_MAXSIZE + "=40000"};
  private static final String[] REPORT = {
    "--where=tip > 0",
    "--group-by=zone, month",
    "--select=zone, date_trunc('month', day) AS month, count(*), count(DISTINCT tip), avg(tip)"
  };

  @TempDir static File dir;
  private static Cluster cluster;
  private static int jobs;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(dir);
    Random random = new Random(1);
    List<String> trips = new ArrayList<>(List.of("id,day,tip,lon,lat", "0,2024-01-01,1,,"));
    for (int id = 1; id < 6_000; id++) {
      trips.add(
          "%d,2024-0%d-15,%d,%d.5,%d"
              .formatted(id, 1 + id % 3, random.nextInt(9), random.nextInt(60), id % 50));
    }
    Data.write(cluster.conf(), "/trips.csv", trips);
    String zone = "%s,\"POLYGON((%d -1,%d -1,%3$d 60,%2$d 60,%2$d -1))\"";
    Data.write(
        cluster.conf(),
        "/zones.csv",
        List.of("zone,wkt", zone.formatted("west", 0, 20), zone.formatted("east", 20, 40)));
    Way.EXECUTABLE
        .index(cluster, "hdfs:///trips.csv", "hdfs:///trips", "--format=parquet", "--cells=4")
        .succeeds();
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  private static List<String> printed(Object... words) throws Exception {
    return cluster.gridwright(words).succeeds().out().lines().toList();
  }

  @ParameterizedTest
  @CsvSource({"/trips, parquet", "/trips.csv, parquet", "/trips.csv, csv"})
  void aFilterGivesOneTable(String source, String format) throws Exception {
    String out = "/job" + jobs++;
    String[] words = {
      "--where=id < 900 OR id > 5900", "--select=id, day, tip * 2 AS twice, geometry"
    };
    assertEquals(0, cluster.job("query", SEVERAL_MAPPERS, source, out, words, "--format", format));
    List<String> rows = printed("query", "hdfs://" + source, words);
    assertEquals(1_000, rows.size());
    assertEquals(Data.sorted(rows), Data.sorted(printed("query", "hdfs://" + out)));
    List<String> names = Data.names(cluster.conf(), out);
    assertTrue(names.size() > 2, names.toString());
    assertTrue(names.stream().allMatch(it -> it.equals("_SUCCESS") || it.endsWith("." + format)));
  }

  @Test
  void aJoinWithAConditionOnBothSidesGivesTheExecutablesRows() throws Exception {
    String[] words = {
      "--keep-unmatched",
      "--where=tip > 6 AND (zone IS NULL OR id % 2 = 0)",
      "--select=left.*, zone"
    };
    assertEquals(
        0,
        cluster.job(
            "join", SEVERAL_MAPPERS, "/trips", "/zones.csv", "/pairs", words, "--format=parquet"));
    List<String> rows = printed("join", "hdfs:///trips", "hdfs:///zones.csv", words);
    assertTrue(rows.size() > 500);
    assertEquals(Data.sorted(rows), Data.sorted(printed("query", "hdfs:///pairs")));
  }

  @ParameterizedTest
  @CsvSource({"/trips", "/trips.csv"})
  void aReportIsCombinedInTheMaps(String source) throws Exception {
    String out = "/job" + jobs++;
    assertEquals(
        0, cluster.job("join", SEVERAL_MAPPERS, source, "/zones.csv", out, REPORT, "--format=csv"));
    List<String> rows = printed("join", "hdfs://" + source, "hdfs:///zones.csv", REPORT);
    assertEquals(7, rows.size());
    assertEquals(List.of("_SUCCESS", "part-r-00000.csv"), Data.names(cluster.conf(), out));
    assertEquals(rows, Data.read(cluster.conf(), new Path(out, "part-r-00000.csv")));
  }

  @Test
  void countsArePrintedAndNeedNoOutput() throws Exception {
    String[] byZone = {"--count-by=zone", "--where=tip = 3"};
    Command job = cluster.jar("join", SEVERAL_MAPPERS, "/trips", "/zones.csv", byZone).succeeds();
    assertEquals(
        printed("join", "hdfs:///trips", "hdfs:///zones.csv", byZone), job.out().lines().toList());
    assertEquals(
        0,
        cluster.job("query", SEVERAL_MAPPERS, "/trips", "/counted", "--count", "--where=id < 77"));
    assertEquals(List.of("77"), Data.parts(cluster.conf(), "/counted"));
  }

  @Test
  void aLimitHoldsForAllTheTasksAndNoMatchLeavesTheColumns() throws Exception {
    assertEquals(
        0,
        cluster.job(
            "query", SEVERAL_MAPPERS, "/trips.csv", "/first", "--limit=3000", "--where=tip > 0"));
    assertEquals(3_000, Data.parts(cluster.conf(), "/first").size());
    assertEquals(
        0,
        cluster.job(
            "query", SEVERAL_MAPPERS, "/trips", "/none", "--where=tip > 99", "--format=parquet"));
    assertEquals(List.of("id,day,tip,lon,lat,geometry"), printed("query", "hdfs:///none"));
  }

  @Test
  void anOptionForBuildingMakesTheOutputAnIndex() throws Exception {
    assertEquals(
        0,
        cluster.job("join", SEVERAL_MAPPERS, "/trips", "/zones.csv", "/built/zoned", "--cells=3"));
    cluster.gridwright("verify", "hdfs:///built/zoned").succeeds();
    assertEquals(
        Data.sorted(printed("join", "hdfs:///trips", "hdfs:///zones.csv")),
        Data.sorted(printed("query", "hdfs:///built/zoned")));
    assertEquals(List.of("zoned"), Data.names(cluster.conf(), "/built"));
  }

  @ParameterizedTest
  @EnumSource(names = {"JAR", "SUBMIT"})
  void aBuildSelectsAndCountsWhatItFiltersOut(Way way) throws Exception {
    String index = "hdfs:///job" + jobs++;
    String[] words = {"--where=id < 1000", "--select=id + 1 AS next, lon, lat"};
    String log =
        way.index(cluster, SEVERAL_MAPPERS, "hdfs:///trips.csv", index, words).succeeds().err();
    assertTrue(log.contains("6000 records read: 999 indexed, 5000 filtered out, 1 set aside"), log);
    assertEquals(
        Data.sorted(printed("query", "hdfs:///trips.csv", words)),
        Data.sorted(printed("query", index)));
  }
}
