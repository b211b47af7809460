package org.gridwright.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.ToolRunner;
import org.gridwright.CellInfo;
import org.gridwright.GridRecordWriter;
import org.gridwright.internal.job.Main;
import org.gridwright.mapreduce.GridInputFormat;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each released setting, flag and counter of the jar keeps its effect. */
final class ReleasedSettingsTest {
  private static final String RELEASED =
      Command.ROOT + "/native/core/tests/fixtures/format-1/indexes/";

  @TempDir File dir;

  /** The settings are {@code key=value}, with spaces between them. */
  private static Configuration conf(String settings) {
    Configuration conf = new Configuration();
    for (String setting : settings.split(" ", -1)) {
      conf.set(
          setting.substring(0, setting.indexOf('=')), setting.substring(setting.indexOf('=') + 1));
    }
    return conf;
  }

  private void write(String settings, String... records) throws IOException {
    try (var writer =
        new GridRecordWriter<Text>(new Path(dir.getPath()), conf(settings), "", null)) {
      for (String record : records) {
        writer.write(new Text(record));
      }
      writer.commit();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          shape=rect                                       | 1,2,3,4               | 1 | 3
          gridwright.shape=point shape=rect                | 1,2,3,4               | 1 | 1
          gridwright.x=2 gridwright.y=0                    | 1,2,3,4               | 3 | 3
          gridwright.box=1,0,3,2                           | 1,2,3,4               | 2 | 4
          gridwright.geometry=1 gridwright.separator=:     | POINT(1 1):POINT(5 5) | 5 | 5
          gridwright.no-quotes=true gridwright.shape=point | 6,7,"open             | 6 | 6
          """)
  void columnSettingsFindTheBox(String settings, String record, double x1, double x2)
      throws IOException {
    write(settings, record);
    CellInfo box = StoredIndex.read(new Configuration(), dir.getPath()).parts().get(0).cell();
    assertEquals(List.of(x1, Math.nextUp(x2)), List.of(box.x1, box.x2));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          sindex=rtree                                                             | _master.rtree
          gridwright.compress=zstd mapreduce.output.fileoutputformat.compress=true | data_00001.zst
          mapreduce.output.fileoutputformat.compress=true                          | data_00001.deflate
          gridwright.memory=1m                                                     | _skipped
          """)
  void writerSettingsNameTheFiles(String settings, String file) throws IOException {
    write(settings + " gridwright.skip-bad=true", "1,2", "3,x");
    assertTrue(new File(dir, file).exists(), Arrays.toString(dir.list()));
  }

  @ParameterizedTest
  @CsvSource({
    "gridwright.max-record=2,limit of 2 bytes",
    "gridwright.max-record=2,raise gridwright.max-record",
    "gridwright.memory=1,at least 1m"
  })
  void limitsAreHeld(String settings, String cause) {
    String message = assertThrows(IOException.class, () -> write(settings, "1,2")).getMessage();
    assertTrue(message.contains(cause), message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "rect=WINDOW|false",
        "gridwright.rect=WINDOW|false",
        "gridwright.rect=WINDOW gridwright.boxes=true|true"
      })
  void querySettingsSelectTheRecords(String settings, boolean byBoxes) throws Exception {
    String window = "20,30,45,54";
    Job job = Job.getInstance(conf(settings.replace("WINDOW", window)));
    job.setInputFormatClass(GridInputFormat.class);
    job.setNumReduceTasks(0);
    job.getConfiguration().setInt(Job.COMPLETION_POLL_INTERVAL_KEY, 50);
    FileInputFormat.setInputPaths(job, new Path(RELEASED + "wkt"));
    FileOutputFormat.setOutputPath(job, new Path(dir + "/out"));
    assertTrue(job.waitForCompletion(false));
    List<String> exact =
        Command.gridwright("query", RELEASED + "wkt", "rect:" + window).succeeds().sortedLines();
    List<String> near =
        Command.gridwright("query", RELEASED + "wkt", "rect:" + window, "--boxes")
            .succeeds()
            .sortedLines();
    assertNotEquals(exact, near);
    assertEquals(byBoxes ? near : exact, Data.parts(new Configuration(), dir + "/out"));
  }

  /** Words are read in order, so a wrong one fails before {@code --help} is reached. */
  @ParameterizedTest
  @ValueSource(strings = {"index", "append", "query", "join"})
  void everyReleasedFlagIsTaken(String command) throws IOException {
    var table = Command.ROOT.toPath().resolve("streaming/tests/cli/released-flags.txt");
    List<String> flags =
        Files.readAllLines(table).stream()
            .filter(it -> it.matches("[^#:]*jar-" + command + ".*: .*"))
            .flatMap(it -> Stream.of(it.substring(it.indexOf(": ") + 2).split(" ")))
            .toList();
    assertTrue(flags.size() > 20);
    PrintStream console = System.out;
    try {
      for (String flag : flags) {
        assertTrue(help(command, flag).contains("Example:"), flag);
      }
      assertFalse(help(command, "--no-such-flag").contains("Example:"));
    } finally {
      System.setOut(console);
    }
  }

  private static String help(String command, String flag) {
    var printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, UTF_8));
    assertDoesNotThrow(
        () ->
            ToolRunner.run(
                new Configuration(), new Main(), new String[] {command, flag, "--help"}));
    return printed.toString(UTF_8);
  }
}
