package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.gridwright.CellInfo;
import org.gridwright.GridInfo;
import org.gridwright.GridRecordWriter;
import org.gridwright.Point;
import org.gridwright.Rectangle;
import org.gridwright.Shape;
import org.gridwright.mapreduce.GridOutputCommitter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The writer against SpatialHadoop's recorded output, and where it departs from it on purpose. */
final class WriterTest {
  private static final CellInfo[] QUARTERS = new GridInfo(0, 0, 10, 10, 2, 2).getAllCells();

  @TempDir File dir;
  private final Configuration conf = new Configuration();

  private GridRecordWriter<Writable> open(String sindex, CellInfo... cells) throws IOException {
    conf.set("sindex", sindex);
    return new GridRecordWriter<>(new Path(dir.getPath()), conf, "", cells);
  }

  private StoredIndex index() throws IOException {
    return StoredIndex.read(conf, dir.getPath());
  }

  private StoredIndex routed(String sindex, Writable... shapes) throws IOException {
    try (var writer = open(sindex, QUARTERS)) {
      for (Writable shape : shapes) {
        writer.write(shape);
      }
      writer.commit();
    }
    return index();
  }

  private void assertRefused(String cause, GridRecordWriter<Writable> writer) throws IOException {
    String message = assertThrows(IOException.class, writer::commit).getMessage();
    assertTrue(message.contains(cause), message);
    assertTrue(
        Data.names(conf, dir.getPath()).stream().noneMatch(it -> it.matches("_master.*|_SUCCESS")));
  }

  static Stream<String> recordedCases() throws IOException {
    var file =
        Command.ROOT.toPath().resolve("native/core/tests/fixtures/spatialhadoop/writer-cases.txt");
    return Stream.of(Files.readString(file).split("\n== ")).skip(1);
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("recordedCases")
  void writesWhatSpatialHadoopWrote(String recorded) throws IOException {
    List<String[]> calls = recorded.lines().map(it -> it.split(" ")).toList();
    List<CellInfo> cells = new ArrayList<>();
    for (String[] call : calls.stream().filter(it -> it[0].equals("cell")).toList()) {
      cells.add(new CellInfo());
      cells.get(cells.size() - 1).fromText(new Text(call[1]));
    }
    try (var writer = open(calls.get(0)[1], cells.toArray(CellInfo[]::new))) {
      for (String[] call : calls) {
        switch (call[0]) {
          case "write" -> writer.write(Integer.parseInt(call[1]), shape(call[2]));
          case "close" -> writer.write(-Integer.parseInt(call[1]), null);
          case "route" -> writer.write(NullWritable.get(), shape(call[1]));
          default -> {}
        }
      }
      writer.commit();
    }
    List<String[]> expected = calls.stream().filter(it -> it[0].equals("=>")).toList();
    List<StoredIndex.Part> parts = index().parts();
    assertEquals(expected.size(), parts.size());
    for (int at = 0; at < parts.size(); at++) {
      String[] line = expected.get(at);
      double[] numbers = Stream.of(line[1].split(",")).mapToDouble(Double::parseDouble).toArray();
      CellInfo cell = parts.get(at).cell();
      boolean grows = calls.get(0)[0].matches("keyed-(grid|str\\+)") && cell.cellId == 4;
      assertArrayEquals(Arrays.copyOf(numbers, 3), new double[] {cell.cellId, cell.x1, cell.y1});
      assertJustAbove(grows ? 11 : numbers[3], cell.x2);
      assertJustAbove(numbers[4], cell.y2);
      assertEquals(List.of(line).subList(2, line.length), parts.get(at).records());
    }
  }

  private static void assertJustAbove(double expected, double edge) {
    assertTrue(
        expected <= edge && edge <= Math.nextUp(Math.nextUp(expected)), edge + " for " + expected);
  }

  private static Shape shape(String text) {
    Shape shape = text.split(",", -1).length == 2 ? new Point() : new Rectangle();
    shape.fromText(new Text(text));
    return shape;
  }

  @Test
  void aShapeBeyondTheCellsIsStoredInAnOuterOne() throws IOException {
    assertEquals(
        Map.of(4, List.of("11.0,11.0")), routed("grid", new Point(11, 11)).recordsByCell());
    assertTrue(index().parts().get(0).cell().isIntersected(new Point(11, 11)));
  }

  @Test
  void aShapeInAGapIsRefused() throws IOException {
    var writer = open("grid", QUARTERS[0], QUARTERS[3]);
    writer.write(new Point(7, 2));
    assertRefused("gap", writer);
  }

  @Test
  void theBoxGrowsWithAShapeThatReachesBeyondIt() throws IOException {
    routed("grid", new Rectangle(-3, 4, 2, 14)).holdsExactly(List.of("-3.0,4.0,2.0,14.0"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"str", "rtree", "heap"})
  void aRoutedShapeIsStoredOnce(String sindex) throws IOException {
    assertEquals(
        List.of("4.0,4.0,6.0,6.0"), routed(sindex, new Rectangle(4, 4, 6, 6)).allRecords());
  }

  @ParameterizedTest
  @ValueSource(strings = {"grid", "str+"})
  void aShapeIsRefusedByACellThatItDoesNotTouch(String sindex) throws IOException {
    var writer = open(sindex, QUARTERS);
    writer.write(1, new Point(7, 7));
    assertRefused("does not touch cell 1", writer);
  }

  @Test
  void aZeroWidthBoxOnAnEdgeIsStored() throws IOException {
    routed("grid", new Rectangle(5, 1, 5, 2)).holdsExactly(List.of("5.0,1.0,5.0,2.0"));
  }

  @Test
  void aWktPointOnAnEdgeIsStored() throws IOException {
    assertEquals(
        Map.of(4, List.of("POINT (5 5)")), routed("grid", new Text("POINT (5 5)")).recordsByCell());
  }

  @Test
  void furtherColumnsAreKept() throws IOException {
    assertEquals(
        List.of("1,1,a,b", "2.0,2.0,c,d"),
        routed("grid", new Text("1,1,a,b"), shapeWithColumns()).allRecords());
  }

  private static Point shapeWithColumns() {
    Point point = new Point();
    point.fromText(new Text("2,2,c,d"));
    return WritableUtils.clone(point, new Configuration());
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 5, 123456})
  void anUnknownCellIsNamed(int id) throws IOException {
    var writer = open("grid", QUARTERS);
    writer.write(id, new Point(1, 1));
    assertRefused("unknown cell id " + id, writer);
  }

  @Test
  void closingAnEmptyCellDoesNothing() throws IOException {
    try (var writer = open("grid", QUARTERS)) {
      writer.write(-2, null);
      writer.commit();
    }
    assertEquals(List.of(), index().parts());
  }

  @Test
  void aFailedBackgroundCloseReachesTheCaller() throws IOException {
    var writer = FaultyFileSystem.writer(dir, "close");
    writer.write(1, new Point(1, 1));
    writer.write(-1, null);
    assertRefused("close fails", writer);
  }

  @Test
  void withNoCellsThereIsOneFileAndAHeapMaster() throws IOException {
    try (var writer = new GridRecordWriter<Point>(new Path(dir.getPath()), null, null, null)) {
      writer.write(new Point(1, 2));
      writer.write(new Point(-30, 40));
      writer.commit();
    }
    assertEquals("heap", index().sindex());
    assertEquals(Map.of(1, List.of("-30.0,40.0", "1.0,2.0")), index().recordsByCell());
  }

  @Test
  void aRegionFindsItsCellOrAddsOne() throws IOException {
    try (var writer = open("grid", QUARTERS)) {
      writer.write(new Rectangle(5, 0, 10, 5), new Point(6, 1));
      writer.write(new Rectangle(10, 0, 15, 5), new Point(12, 1));
      writer.write(new Rectangle(10, 0, 15, 5), new Point(13, 1));
      writer.commit();
    }
    assertEquals(
        Map.of(2, List.of("6.0,1.0"), 5, List.of("12.0,1.0", "13.0,1.0")), index().recordsByCell());
    assertEquals(new Rectangle(10, 0, 15, 5), index().parts().get(1).cell());
  }

  @Test
  void aCellOfOverFourGibibytesIsCountedRightly() throws IOException {
    Text record = new Text("1,1," + "x".repeat((1 << 16) - 5));
    try (var writer = FaultyFileSystem.writer(dir, "discard")) {
      for (int at = 0; at < 70_000; at++) {
        writer.write(1, record);
      }
      writer.commit();
    }
    assertEquals(
        "1,0.0,0.0,5.0,5.0,70000,4587520000,data_00001\n",
        Files.readString(dir.toPath().resolve("_master.grid")));
  }

  @Test
  void aUsersFilesBesideTheWritersAreKept() throws IOException {
    var sheet = dir.toPath().resolve("_master.xlsx");
    try (var first = new GridRecordWriter<Point>(new Path(dir.getPath()), conf, "first", null)) {
      first.write(new Point(1, 1));
      first.commit();
    }
    Files.writeString(sheet, "sums");
    try (var second = new GridRecordWriter<Point>(new Path(dir.getPath()), conf, "second", null)) {
      second.write(new Point(2, 2));
      second.commit();
    }
    assertEquals("sums", Files.readString(sheet));

    var other = Files.createDirectory(dir.toPath().resolve("other"));
    Files.writeString(other.resolve("_heap.wkt"), "POINT (1 1)");
    assertThrows(
        IOException.class,
        () -> new GridRecordWriter<Point>(new Path(other.toString()), conf, "", null));
  }

  @Test
  void anAbortedJobLeavesAnEarlierIndexInItsOutput() throws Exception {
    routed("grid", new Point(1, 1));
    var task = new TaskAttemptContextImpl(conf, new TaskAttemptID());
    new GridOutputCommitter(new Path(dir.getPath()), task).abortJob(task, JobStatus.State.FAILED);
    assertEquals(List.of("1.0,1.0"), index().allRecords());
  }

  @Test
  void aRecordWithALineBreakIsRefused() throws IOException {
    var writer = open("heap");
    writer.write(new Text("1,2,first\n3,4,second"));
    assertRefused("line break", writer);
  }

  @Test
  void aShapeWhoseTextHidesItsBoxIsStored() throws Exception {
    Point named =
        new Point(7, 7) {
          @Override
          public Text toText(Text text) {
            return new Text("1,1 is not where I am");
          }
        };
    assertEquals(Map.of(4, List.of("1,1 is not where I am")), routed("str", named).recordsByCell());
  }

  @Test
  void aShapeThatCrossesAGapIsIndexedAgainOnce(@TempDir File again) throws Exception {
    try (var writer = open("grid", QUARTERS[1], QUARTERS[2], QUARTERS[3])) {
      writer.write(new Rectangle(4, 4, 6, 6));
      writer.commit();
    }
    assertEquals(3, index().allRecords().size());
    Command.gridwright("index", dir.getPath(), again + "/out").succeeds();
    assertEquals(List.of("4.0,4.0,6.0,6.0"), StoredIndex.read(conf, again + "/out").allRecords());
  }
}
