package org.gridwright.tests;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Parquet in and out on every way in, on HDFS. */
final class ParquetFormatTest {
  private static final String CSV = "/points.csv";
  private static final String PARQUET = "/lake/year=2024/points.parquet";
  private static final String[] OPTIONS = {"--format", "parquet", "--cells", "4"};

  @TempDir static File dir;
  private static Cluster cluster;

  /** Only the last row, which one mapper reads and one reducer gets, makes "code" a text column. */
  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(dir);
    List<String> lines = new ArrayList<>(List.of("id,code,lon,lat", "0,0,,"));
    for (int id = 1; id < 8_000; id++) {
      lines.add(id + "," + id + "," + id % 179 + ".5," + id % 83 + ".25");
    }
    lines.add("8000,00501,-1.5,-1.5");
    Data.write(cluster.conf(), CSV, lines);
    Way.EXECUTABLE.index(cluster, "hdfs://" + CSV, "hdfs:///from-csv", OPTIONS).succeeds();
    cluster.fs.mkdirs(new Path(PARQUET).getParent());
    cluster.gridwright("query", "hdfs:///from-csv", "--output", "hdfs://" + PARQUET).succeeds();
    Way.EXECUTABLE.index(cluster, "hdfs:///lake", "hdfs:///from-parquet", OPTIONS).succeeds();
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  private static List<String> printed(String index) throws Exception {
    return Data.sorted(cluster.gridwright("query", index).succeeds().out().lines().toList());
  }

  /** The rows of each cell's file, by its name without its task. */
  private static Map<String, List<String>> cells(String index) throws Exception {
    Map<String, List<String>> rows = new TreeMap<>();
    for (FileStatus file : cluster.fs.globStatus(new Path(index, "*data_*.parquet"))) {
      String alone = dir + "/alone";
      cluster.gridwright("index", file.getPath().toString(), alone, "--overwrite").succeeds();
      rows.put(file.getPath().getName().replaceAll("part-\\d+_", ""), printed(alone));
    }
    assertEquals(4, rows.size());
    return rows;
  }

  @ParameterizedTest
  @CsvSource({
    "JAR," + CSV + ",/from-csv",
    "SUBMIT," + CSV + ",/from-csv",
    "JAR,/lake,/from-parquet",
    "SUBMIT,/lake,/from-parquet"
  })
  void jobsWriteWhatTheExecutableWrites(Way way, String input, String expected) throws Exception {
    String index = expected + "-" + way;
    String[] severalMappers = {"-D", FileInputFormat.SPLIT_MAXSIZE + "=60000"};
    way.index(cluster, severalMappers, input, index, OPTIONS, "--reducers", 3).succeeds();
    cluster.gridwright("verify", "hdfs://" + index).succeeds();
    assertEquals(cells(expected), cells(index));
    assertEquals(8_002, printed("hdfs://" + index).size());
  }

  /** The second has another name for its geometry, and the append widens the type of "id". */
  @ParameterizedTest
  @EnumSource(names = {"JAR", "SUBMIT"})
  void jobsReadGeoPackageAndFlatGeobuf(Way way) throws Exception {
    String inputs = "/towns-" + way;
    String index = inputs + "-index";
    for (String name : List.of("part=1/towns.fgb", "part=2/towns.gpkg")) {
      Path file = new Path(Command.ROOT + "/streaming/tests/inputs", new Path(name).getName());
      cluster.fs.copyFromLocalFile(file, new Path(inputs, name));
    }
    way.index(cluster, inputs, index, "--type", "id=int8", "--type", "share=float32").succeeds();
    cluster.jar("append", inputs + "/part=2", index, "--id", "again").succeeds();
    cluster.gridwright("verify", "hdfs://" + index).succeeds();
    String[] north = {"--rect", "18,69,19,70", "--select", "id, name, share, part"};
    String bytes = cluster.gridwright("query", "hdfs://" + index, north).succeeds().out();
    String rows = new String(bytes.getBytes(ISO_8859_1), UTF_8);
    assertEquals(
        List.of("2,Troms\u00f8,,1", "2,Troms\u00f8,,2", "2,Troms\u00f8,,2", "id,name,share,part"),
        Data.sorted(rows.lines().toList()));
  }

  @Test
  void theInputFormatYieldsCsvWithWkt() throws Exception {
    assertEquals(0, cluster.job("query", "/from-parquet", "/matches", "rect:-2,-2,-1,-1"));
    assertEquals(
        List.of("8000,00501,-1.5,-1.5,\"POINT (-1.5 -1.5)\",2024"),
        Data.parts(cluster.conf(), "/matches"));

    assertEquals(0, cluster.job("query", "/from-csv", "/all"));
    List<String> all = Data.parts(cluster.conf(), "/all");
    assertEquals(8_001, all.size());
    assertTrue(all.contains("0,0,,,"));
  }
}
