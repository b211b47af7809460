package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.InvalidJobConfException;
import org.apache.hadoop.mapred.JobClient;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.ToolRunner;
import org.gridwright.Rectangle;
import org.gridwright.SpatialSite;
import org.gridwright.bench.WriterJob;
import org.gridwright.examples.CountByColumn;
import org.gridwright.examples.MapReduceGridJob;
import org.gridwright.examples.MapredGridJob;
import org.gridwright.mapreduce.GridInputFormat;
import org.gridwright.mapreduce.GridOutputFormat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Jobs that users write with our formats, in both APIs, on HDFS. */
final class UserJobTest {
  private static final List<String> RECORDS = Data.rectangles(3_000);

  @TempDir static File dir;
  private static Cluster cluster;
  private static Configuration conf;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(dir);
    conf = cluster.conf();
    conf.setInt(MRJobConfig.NUM_REDUCES, 3);
    conf.setInt(MRJobConfig.IO_SORT_MB, 8);
    conf.setInt(FileInputFormat.SPLIT_MAXSIZE, 50_000);
    Data.write(conf, "/rects.csv", RECORDS);
    cluster
        .gridwright(
            "index",
            "hdfs:///rects.csv",
            "hdfs:///index",
            "shape:rect",
            "sindex:grid",
            "--cells",
            16)
        .succeeds();
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  @Test
  void theClassicJobWritesTheSameIndexInBothApis() throws Exception {
    assertEquals(
        0,
        ToolRunner.run(
            conf, new MapredGridJob(), Command.words("/rects.csv", "/old", "0,0,100,100", 16)));
    assertEquals(
        0,
        ToolRunner.run(
            conf, new MapReduceGridJob(), Command.words("/rects.csv", "/new", "0,0,100,100", 16)));
    assertEquals(16, cluster.index("/old").holdsExactly(RECORDS).parts().size());
    assertEquals(
        cluster.index("/old").recordsByCell(),
        cluster.index("/new").holdsExactly(RECORDS).recordsByCell());
    cluster.gridwright("verify", "hdfs:///old").succeeds();
  }

  @Test
  void anOldApiJobWithoutOurCommitterIsToldAtSubmission() {
    JobConf job = new JobConf(conf);
    job.setOutputFormat(org.gridwright.mapred.GridOutputFormat.class);
    job.set(FileInputFormat.INPUT_DIR, "/rects.csv");
    job.set(FileOutputFormat.OUTDIR, "/never");
    assertTrue(
        assertThrows(InvalidJobConfException.class, () -> JobClient.runJob(job))
            .getMessage()
            .contains("setOutputCommitter"));
  }

  @Test
  void aFailedJobLeavesNoMaster() throws Exception {
    assertEquals(
        1,
        ToolRunner.run(
            conf, new MapReduceGridJob(), Command.words("/rects.csv", "/failed", "0,0,50,50", 4)));
    assertEquals(List.of(), Data.names(conf, "/failed"));
  }

  /** Keys each line by the quarter of 0..100 that holds its lower left corner. */
  static final class ByRegion extends Mapper<LongWritable, Text, Rectangle, Text> {
    @Override
    protected void map(LongWritable offset, Text line, Context task)
        throws IOException, InterruptedException {
      Rectangle box = Data.box(line.toString());
      double x = box.x1 < 50 ? 0 : 50;
      double y = box.y1 < 50 ? 0 : 50;
      task.write(new Rectangle(x, y, x + 50, y + 50), line);
    }
  }

  @Test
  void regionsFromSeveralTasksGetOneIdEach() throws Exception {
    Job job = Job.getInstance(conf);
    job.getConfiguration().set("sindex", "str");
    job.getConfiguration().set("shape", "rect");
    job.setMapperClass(ByRegion.class);
    job.setNumReduceTasks(0);
    job.setOutputFormatClass(GridOutputFormat.class);
    FileInputFormat.setInputPaths(job, "/rects.csv");
    FileOutputFormat.setOutputPath(job, new Path("/regions"));
    assertTrue(job.waitForCompletion(false));
    StoredIndex index = cluster.index("/regions").holdsExactly(RECORDS);
    assertEquals(Set.of(1, 2, 3, 4), index.recordsByCell().keySet());
    assertTrue(index.parts().size() > 4);
  }

  @ParameterizedTest
  @CsvSource({"plan, hilbert", "index, str+"})
  void aJobTakesTheCellsOfAPlanOrAnIndex(String command, String kind) throws Exception {
    String[] options = {"--shape=rect", "--cells=7", "--sindex=" + kind};
    cluster
        .gridwright(command, "hdfs:///rects.csv", "hdfs:///saved-" + command, options)
        .succeeds();
    cluster
        .gridwright("index", "hdfs:///rects.csv", "hdfs:///alone-" + command, options)
        .succeeds();
    Job job = Job.getInstance(conf);
    SpatialSite.setPlan(job.getConfiguration(), new Path("/saved-" + command));
    assertTrue(cluster.fs.delete(new Path("/saved-" + command), true));
    assertEquals(7, SpatialSite.getCells(job.getConfiguration()).length);
    job.getConfiguration().set("shape", "rect");
    job.setMapperClass(WriterJob.Unkeyed.class);
    job.setNumReduceTasks(0);
    job.setOutputFormatClass(GridOutputFormat.class);
    FileInputFormat.setInputPaths(job, "/rects.csv");
    FileOutputFormat.setOutputPath(job, new Path("/planned-" + command));
    assertTrue(job.waitForCompletion(false));
    StoredIndex index = cluster.index("/planned-" + command);
    assertEquals(kind, index.sindex());
    assertEquals(cluster.index("/alone-" + command).recordsByCell(), index.recordsByCell());
    cluster.gridwright("verify", "hdfs:///planned-" + command).succeeds();
    IOException refusal =
        assertThrows(IOException.class, () -> SpatialSite.setPlan(conf, new Path("/rects.csv")));
    assertTrue(refusal.getMessage().contains("plan"), refusal.getMessage());
  }

  @Test
  void withNoWindowTheOldInputFormatYieldsEachRecordOnce() throws Exception {
    JobConf job = new JobConf(conf);
    job.setInputFormat(org.gridwright.mapred.GridInputFormat.class);
    job.setNumReduceTasks(0);
    job.set(FileInputFormat.INPUT_DIR, "/index");
    job.set(FileOutputFormat.OUTDIR, "/all");
    JobClient.runJob(job);
    assertEquals(Data.sorted(RECORDS), Data.parts(conf, "/all"));
  }

  @Test
  void aWindowPrunesTheSplitsWhichKnowTheirHosts() throws Exception {
    Job job = Job.getInstance(conf);
    FileInputFormat.setInputPaths(job, "/index");
    GridInputFormat.setWindow(job.getConfiguration(), new Rectangle(1, 1, 30, 2));
    List<InputSplit> splits = new GridInputFormat().getSplits(job);
    assertEquals(2, splits.size());
    assertEquals(1, splits.get(0).getLocations().length);
  }

  @Test
  void theWordCountExampleCountsAWindow() throws Exception {
    assertEquals(
        0,
        ToolRunner.run(
            conf, new CountByColumn(), Command.words("/index", "/counts", "20,20,60,60", 4)));
    var expected =
        Data.meeting(RECORDS, new Rectangle(20, 20, 60, 60)).stream()
            .collect(Collectors.groupingBy(it -> it.split(",", -1)[4], Collectors.counting()));
    assertEquals(
        Data.sorted(
            expected.entrySet().stream().map(it -> it.getKey() + "\t" + it.getValue()).toList()),
        Data.parts(conf, "/counts"));
  }
}
