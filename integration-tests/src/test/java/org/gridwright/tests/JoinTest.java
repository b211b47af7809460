package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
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

/** The jar's joins and filters give what the executable gives, on HDFS. */
final class JoinTest {
  private static final String[] SEVERAL_MAPPERS = {"-D", FileInputFormat.SPLIT_MAXSIZE + "=90000"};

  @TempDir static File dir;
  private static Cluster cluster;
  private static int jobs;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(dir);
    Random random = new Random(1);
    List<String> stops = new ArrayList<>(List.of("id,lon,lat", "0,,"));
    List<String> zones = new ArrayList<>(List.of("id,wkt", "0,"));
    for (int id = 1; id < 8_000; id++) {
      stops.add(id + "," + random.nextInt(170) + "," + (random.nextInt(170) - 85));
      int x = random.nextInt(170);
      int y = random.nextInt(170) - 85;
      zones.add(
          "%d,\"POLYGON((%d %d,%d %d,%d %d,%d %d))\""
              .formatted(id, x, y, x + 2, y, x, y + 2, x, y));
    }
    Data.write(cluster.conf(), "/stops.csv", stops);
    Data.write(cluster.conf(), "/zones.csv", zones);
    Data.write(cluster.conf(), "/few.csv", zones.subList(0, 200));
    Way.EXECUTABLE
        .index(cluster, "hdfs:///stops.csv", "hdfs:///stops", "--format=parquet", "--cells=5")
        .succeeds();
    Way.EXECUTABLE
        .index(cluster, "hdfs:///zones.csv", "hdfs:///zones", "--sindex=r+tree", "--cells=7")
        .succeeds();
    Way.EXECUTABLE
        .index(cluster, "hdfs:///zones", "hdfs:///mercator", "--crs=4326", "--to-crs=3857")
        .succeeds();
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  @ParameterizedTest
  @CsvSource({
    "/stops.csv, /zones.csv, --predicate=intersects",
    "/few.csv, /zones, --predicate=contains",
    "/few.csv, /stops, --distance=1 --keep-unmatched",
    "/stops, /zones, --nearest=2 --sphere --keep-unmatched --memory=1m",
    "/stops.csv, /zones.csv, --distance=50km --keep-unmatched --memory=1m",
    "/stops, /mercator, --predicate=intersects --memory=1m --to-crs=EPSG:8857",
    "/mercator, /stops.csv, --nearest=1"
  })
  void joinsGiveTheExecutablesRows(String left, String right, String words) throws Exception {
    String parent = "/job" + jobs++;
    String[] options = words.split(" ", -1);
    assertEquals(0, cluster.job("join", SEVERAL_MAPPERS, left, right, parent + "/out", options));
    List<String> lines =
        cluster
            .gridwright("join", "hdfs://" + left, "hdfs://" + right, options)
            .succeeds()
            .out()
            .lines()
            .toList();
    assertTrue(lines.size() > 100);
    assertEquals(
        Data.sorted(lines.subList(1, lines.size())), Data.parts(cluster.conf(), parent + "/out"));
    assertEquals(lines.subList(0, 1), Data.read(cluster.conf(), new Path(parent, "out/_header")));
    assertEquals(List.of("out"), Data.names(cluster.conf(), parent));
  }

  @ParameterizedTest
  @CsvSource({"JAR, text", "JAR, parquet", "SUBMIT, text", "SUBMIT, parquet"})
  void buildsReprojectAsTheExecutableDoes(Way way, String format) throws Exception {
    String index = "hdfs:///job" + jobs++;
    String[] options = {"--to-crs=EPSG:3857", "--cells=3", "--format=" + format};
    String log =
        way.index(cluster, SEVERAL_MAPPERS, "hdfs:///stops.csv", index, options).succeeds().err();
    assertTrue(log.contains("transforming OGC:CRS84 to EPSG:3857"), log);
    Way.EXECUTABLE.index(cluster, "hdfs:///stops.csv", index + "-alone", options).succeeds();
    assertEquals(8_000, matches(index).size());
    assertEquals(matches(index + "-alone"), matches(index));
  }

  @Test
  void aQueryTakesAFilterInOneCrsAndGivesAnother() throws Exception {
    String[] options = {"--rect=10,10,40,30", "--filter-crs=EPSG:4326", "--to-crs=EPSG:8857"};
    assertEquals(0, cluster.job("query", "/mercator", "/reprojected", options));
    List<String> rows = Data.parts(cluster.conf(), "/reprojected");
    assertTrue(rows.size() > 100);
    assertEquals(matches("hdfs:///mercator", options), rows);
  }

  private static List<String> matches(String index, String... options) throws Exception {
    String printed = cluster.gridwright("query", index, options).succeeds().out();
    return Data.sorted(printed.lines().skip(1).toList());
  }

  @Test
  void twoIndexesJoinInOneJobWithNoShuffle() throws Exception {
    Command job =
        cluster.jar("join", SEVERAL_MAPPERS, "/stops", "/zones", "/paired", "--memory=1m");
    String log = job.succeeds().err();
    Command alone = cluster.gridwright("join", "hdfs:///stops", "hdfs:///zones").succeeds();
    assertFalse(log.contains("Reduce input") || log.contains("temporary index"), log);
    assertTrue(alone.err().contains("1 on the left, 1 on the right"), alone.err());
    assertTrue(alone.err().lines().allMatch(line -> log.contains(line.trim())), alone.err() + log);
    assertEquals(
        Data.sorted(alone.out().lines().skip(1).toList()), Data.parts(cluster.conf(), "/paired"));
  }

  @Test
  void aJoinThatIsRefusedLeavesNothing() throws Exception {
    assertEquals(
        1,
        cluster.job("join", "/stops", "/zones", "/no/out", "--right-crs=+proj=merc +ellps=airy"));
    assertFalse(cluster.fs.exists(new Path("/no/out")));
    assertEquals(2, cluster.job("join", "/stops", "/zones", "/no/out", "--left-x=lon"));
    assertEquals(1, cluster.job("join", "/stops", "/zones", "/zones"));
  }

  @Test
  void aQueryByOtherColumnsThanThoseOfTheIndexGoesByThem() throws Exception {
    String[] options = {"--x=lat", "--y=lon", "--crs=unknown", "--rect=-9,100,0,170"};
    assertEquals(0, cluster.job("query", "/stops", "/swapped", options));
    List<String> rows = Data.parts(cluster.conf(), "/swapped");
    assertTrue(rows.size() > 100);
    assertEquals(matches("hdfs:///stops", options), rows);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "/zones; --intersects=LINESTRING(0 0,99 50)",
        "/stops; --intersects=hdfs:///few.csv",
        "/zones; --near=20,-20|--distance=500km",
        "/stops; --near=-179,3|--nearest=9|--sphere"
      })
  void queriesTakeEveryFilter(String index, String words) throws Exception {
    String out = "/job" + jobs++;
    String[] filter = words.split("\\|", -1);
    assertEquals(0, cluster.job("query", index, out, filter));
    String alone = cluster.gridwright("query", "hdfs://" + index, filter).succeeds().out();
    assertTrue(alone.lines().count() > 9);
    assertEquals(Data.sorted(alone.lines().skip(1).toList()), Data.parts(cluster.conf(), out));
  }
}
