package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.gridwright.CellInfo;
import org.gridwright.GridInfo;
import org.gridwright.GridRecordWriter;
import org.gridwright.Rectangle;
import org.gridwright.SpatialSite;
import org.gridwright.mapreduce.GridOutputFormat;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A writer publishes only what its caller has finished, and what {@code verify} accepts. */
final class WriterSoundnessTest {
  private static final CellInfo[] QUARTERS = new GridInfo(0, 0, 100, 100, 2, 2).getAllCells();

  /** It touches cells 1 and 2. */
  private static final Rectangle CROSSING = new Rectangle(45, 10, 70, 20);

  @TempDir File dir;
  private final Configuration conf = new Configuration();

  @BeforeEach
  void replicate() {
    conf.set("sindex", "grid");
  }

  private GridRecordWriter<Rectangle> open(String prefix, CellInfo... cells) throws IOException {
    return new GridRecordWriter<>(new Path(dir.getPath()), conf, prefix, cells);
  }

  private void assertRefused(String cause, Executable call) throws IOException {
    String message = assertThrows(IOException.class, call).getMessage();
    assertTrue(message.contains(cause), message);
    assertEquals(List.of(), Data.names(conf, dir.getPath()));
  }

  private void assertHolds(int records) throws Exception {
    Command.gridwright("verify", dir.getPath()).succeeds();
    assertEquals(records + "\n", Command.gridwright("query", dir.getPath(), "--count").out());
  }

  @Test
  void anExceptionInTryWithResourcesPublishesNothing() throws IOException {
    assertRefused(
        "halfway",
        () -> {
          try (var writer = open("", QUARTERS)) {
            writer.write(CROSSING);
            writer.write(-1, null);
            throw new IOException("the source failed halfway");
          }
        });
  }

  @Test
  void aPlainCloseNamesCommitOnlyIfItLosesRecords() throws Exception {
    open("", QUARTERS).close();
    var forgetful = open("", QUARTERS);
    forgetful.write(CROSSING);
    assertRefused("commit()", forgetful::close);
    assertRefused("no index", forgetful::commit);
    try (var writer = open("", QUARTERS)) {
      writer.write(CROSSING);
      writer.abort();
    }
    try (var writer = open("", QUARTERS)) {
      writer.write(CROSSING);
      writer.commit();
    }
    assertHolds(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "shared"})
  void aReplicaThatIsMissingFromACellOfTheWritersIsRefused(String prefix) throws IOException {
    var writer = open(prefix, QUARTERS);
    writer.write(2, CROSSING);
    writer.write(1, new Rectangle(1, 1, 2, 2));
    assertRefused("also touches cell 1", writer::commit);
  }

  @Test
  void aWriterThatIsAloneAnswersForEveryCell() throws IOException {
    var writer = open("", QUARTERS);
    writer.write(1, CROSSING);
    assertRefused("also touches cell 2", writer::commit);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void writersThatShareTheCellsPublishOnceEveryReplicaIsThere(boolean adds) throws Exception {
    for (int cell = 0; cell < 2; cell++) {
      // The first region that is added is an outer one, and covers the shape alone.
      assertEquals(adds && cell > 0, new File(dir, "_master.grid").exists());
      var writer = open("writer" + cell, adds ? new CellInfo[0] : QUARTERS);
      writer.write(new Rectangle(QUARTERS[cell]), CROSSING);
      writer.commit();
    }
    assertHolds(1);
  }

  @Test
  void aRecordThatTwoCellsWouldOwnIsRefused() throws IOException {
    var writer = open("", new CellInfo(1, 0, 0, 10, 10));
    writer.write(new Rectangle(10, 0, 20, 10), new Rectangle(14, 4, 16, 6));
    writer.write(new Rectangle(0, 0, 10, 10), new Rectangle(14, 4, 16, 6));
    assertRefused("overlap", writer::commit);
  }

  @Test
  void aReplicaThatIsMissingFromAnAddedRegionIsRefused() throws IOException {
    var writer = open("");
    writer.write(new Rectangle(QUARTERS[1]), CROSSING);
    writer.write(new Rectangle(QUARTERS[0]), new Rectangle(1, 1, 2, 2));
    assertRefused("every region that it touches", writer::commit);
  }

  @Test
  void replicasNeedAKindThatKnowsThem() throws IOException {
    conf.unset("sindex");
    var writer = open("", QUARTERS);
    writer.write(1, CROSSING);
    writer.write(2, CROSSING);
    assertRefused("sindex", writer::commit);
  }

  @ParameterizedTest
  @ValueSource(strings = {"format=parquet", "crs=EPSG:4326", "valid=0,0,1,1", "header=true"})
  void aSettingThatCannotBeHonouredIsRefused(String setting) throws IOException {
    String[] parts = ("gridwright." + setting).split("=", 2);
    conf.set(parts[0], parts[1]);
    assertRefused(parts[0], () -> open("", QUARTERS));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aJobsCommitterAddsUpTheReplicasOfItsTasks(int tasks) throws Throwable {
    SpatialSite.setCells(conf, QUARTERS);
    conf.set(FileOutputFormat.OUTDIR, dir.getPath());
    Executable commit = null;
    for (int number = 0; number < tasks; number++) {
      var task =
          new TaskAttemptContextImpl(conf, new TaskAttemptID("t", 1, TaskType.REDUCE, number, 0));
      var format = new GridOutputFormat<IntWritable, Rectangle>();
      var writer = format.getRecordWriter(task);
      writer.write(new IntWritable(number + 1), CROSSING);
      writer.close(task);
      format.getOutputCommitter(task).commitTask(task);
      commit = () -> format.getOutputCommitter(task).commitJob(task);
    }
    if (tasks == 2) {
      commit.execute();
      assertHolds(1);
    } else {
      assertTrue(assertThrows(IOException.class, commit).getMessage().contains("touches cell 2"));
      assertFalse(new File(dir, "_master.grid").exists());
    }
  }
}
