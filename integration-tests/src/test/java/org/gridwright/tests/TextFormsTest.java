package org.gridwright.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Text whose records are not simply lines gives the same cells on every way in, on HDFS. */
@Tag("slow")
final class TextFormsTest {
  private static final String BROKEN_NOTE = "1.5,2.5,\"a\n" + "3.5,4.5,inner\n".repeat(9) + "z\"";

  @TempDir static File dir;
  private static Cluster cluster;

  private static String rows(int count, BiFunction<String, String, String> row) {
    StringBuilder text = new StringBuilder();
    for (int at = 0; at < count; at++) {
      text.append(row.apply(at * 37 % 80 + "." + at, at * 53 % 80 + ".25"));
    }
    return text.toString();
  }

  private static void write(String name, byte[] bytes) throws IOException {
    try (OutputStream file = cluster.fs.create(new Path(name))) {
      file.write(bytes);
    }
  }

  private static void write(String name, String text) throws IOException {
    write(name, text.getBytes(UTF_8));
  }

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(dir);
    String plain = rows(500, (x, y) -> x + "," + y + "\n");
    write("/packed/returns.csv", ("lon,lat\n" + plain).replace('\n', '\r'));
    write(
        "/packed/streams.csv.xz",
        Files.readAllBytes(
            new File(Command.ROOT, "streaming/tests/inputs/two-streams.csv.xz").toPath()));
    try (ZipOutputStream zip = new ZipOutputStream(cluster.fs.create(new Path("/packed/a.zip")))) {
      zip.putNextEntry(new ZipEntry("a.csv"));
      zip.write(("lon,lat\n" + plain).getBytes(UTF_8));
    }
    write("/pairs", "n,at\n" + rows(500, (x, y) -> "\"a\\\",\nb\",\"(" + y + ", " + x + ")\"\n"));
    write("/objects", rows(500, (x, y) -> "{\"v\":NaN,\"lat\":" + y + ",\"lon\":" + x + "},\n"));
    String route = "\"{\"\"type\"\":\"\"Point\"\",\"\"coordinates\"\":[%s,%s]}\"\n";
    write(
        "/routes",
        "route\n0x010100000000000000000025400000000000204940\n"
            + rows(500, (x, y) -> route.replaceFirst("%s", x).replaceFirst("%s", y)));
    String half = rows(250_000, (x, y) -> x + "," + y + ",a note\n");
    write("/late", "lon,lat,note\n" + half + BROKEN_NOTE + "\n" + half + "1.5,89.5,last\n");
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  private static Map<String, List<String>> linesByCell(String index) throws Exception {
    cluster.gridwright("verify", index).succeeds();
    Map<String, List<String>> cells = new TreeMap<>();
    for (FileStatus file : cluster.fs.globStatus(new Path(index, "*data_*"))) {
      String cell = file.getPath().getName().replaceAll(".*data_", "");
      cells.put(cell, Data.sorted(Data.read(cluster.conf(), file.getPath())));
    }
    assertEquals(4, cells.size());
    return cells;
  }

  private static List<String> assertSameCells(String input, long splitSize, String option)
      throws Exception {
    List<String> messages = new ArrayList<>();
    for (Way way : Way.values()) {
      String[] split = {"-D", FileInputFormat.SPLIT_MAXSIZE + "=" + splitSize};
      Object settings = way == Way.EXECUTABLE ? new String[0] : split;
      String path = "hdfs://" + input;
      Command build = way.index(cluster, settings, path, path + way, "--cells=4", option);
      messages.add(build.succeeds().err());
      assertTrue(linesByCell(path + Way.EXECUTABLE).equals(linesByCell(path + way)), way.name());
    }
    return messages;
  }

  @ParameterizedTest
  @CsvSource({"/packed,--seed=0", "/pairs,--lat-lon=at", "/objects,--seed=0", "/routes,--seed=0"})
  void eachFormGivesTheSameCells(String input, String option) throws Exception {
    assertSameCells(input, 9_000, option);
  }

  @Test
  void aLineBreakThatTheSampleMissedStartsTheJobAgain() throws Exception {
    for (String said : assertSameCells("/late", 3_000_000, "--seed=0")) {
      assertTrue(said.contains("starting again as --format csv"), said);
      assertTrue(said.contains("500002 indexed"), said);
    }
    assertEquals(0, cluster.job("query", "/lateJAR", "/matches", "rect:1.5,2.5,1.5,2.5"));
    assertEquals(Data.sorted(BROKEN_NOTE.lines().toList()), Data.parts(cluster.conf(), "/matches"));
  }
}
