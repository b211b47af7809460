package org.gridwright.tests;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.log4j.Level;
import org.apache.log4j.SimpleLayout;
import org.apache.log4j.WriterAppender;
import org.gridwright.GridRecordWriter;
import org.gridwright.Point;
import org.gridwright.internal.Native;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing that a caller or a file system does can take the JVM down. */
final class JvmSafetyTest {
  @TempDir File dir;
  private final Configuration conf = new Configuration();

  private GridRecordWriter<Writable> open(String prefix) throws IOException {
    return new GridRecordWriter<>(new Path(dir.getPath()), conf, prefix, null);
  }

  @Test
  void aClosedWriterRefusesWritesAndIgnoresAnotherClose() throws IOException {
    var writer = open("");
    writer.write(new Point(1, 1));
    writer.commit();
    writer.commit();
    assertThrows(IOException.class, () -> writer.write(new Point(2, 2)));
    assertThrows(IOException.class, () -> writer.write(-1, null));
    assertEquals(List.of("1.0,1.0"), StoredIndex.read(conf, dir.getPath()).allRecords());
  }

  /** Closes an R-tree, which starts a closing thread, and forgets the writer. */
  public static final class Forgetful {
    private Forgetful() {}

    public static void main(String[] args) throws IOException {
      Configuration packed = new Configuration();
      packed.set("sindex", "rtree");
      var writer = new GridRecordWriter<Point>(new Path(args[0]), packed, "", null);
      writer.write(1, new Point(1, 1));
      writer.write(-1, null);
      // The thread has called Java once the file has its bytes.
      while (new File(args[0], "data_00001.rtree").length() == 0) {
        Thread.onSpinWait();
      }
    }
  }

  @Test
  void aWriterThatIsNeverClosedLetsTheJvmEnd() throws Exception {
    String java = System.getProperty("java.home") + "/bin/java";
    Command.run(
            Map.of("CLASSPATH", System.getProperty("java.class.path")),
            "timeout",
            "120",
            java,
            Forgetful.class.getName(),
            dir.getPath())
        .succeeds();
  }

  @Test
  void staleHandlesAndHandlesOfAnotherKindThrow() throws IOException {
    var writer = open("");
    for (long handle = -2; handle < 500; handle++) {
      long guess = handle;
      assertThrows(IOException.class, () -> Native.mapperProgress(guess));
    }
    writer.abort();
    Native.release(Long.MAX_VALUE);
    assertThrows(IOException.class, () -> Native.closeWriter(Long.MIN_VALUE, null));
    assertThrows(IOException.class, () -> Native.appendBlock(1, ByteBuffer.allocateDirect(8), 9));
    assertThrows(IOException.class, () -> Native.appendBlock(1, ByteBuffer.allocate(8), 8));
    assertThrows(IOException.class, () -> Native.gridCells(null, 1, 1));
  }

  @Test
  void threadsShareAWriterAndWritersShareADirectory() throws Exception {
    List<String> records = Data.rectangles(40_000);
    conf.set("gridwright.shape", "rect");
    var shared = open("shared");
    List<Callable<Object>> tasks = new ArrayList<>();
    for (int task = 0; task < 8; task++) {
      List<String> share = records.subList(task * 5_000, (task + 1) * 5_000);
      var writer = task % 2 == 0 ? shared : open("own" + task);
      tasks.add(
          () -> {
            for (String record : share) {
              writer.write(new Text(record.getBytes(ISO_8859_1)));
            }
            if (!writer.equals(shared)) {
              writer.commit();
            }
            return null;
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(8);
    for (Future<Object> done : threads.invokeAll(tasks)) {
      done.get();
    }
    threads.shutdown();
    shared.commit();
    StoredIndex.read(conf, dir.getPath()).holdsExactly(records);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "create",
        "write",
        "close",
        "unchecked create",
        "unchecked write",
        "unchecked close"
      })
  void aFileSystemsExceptionKeepsItsType(String fault) throws IOException {
    var writer = FaultyFileSystem.writer(dir, fault);
    writer.write(new Point(1, 1));
    Class<? extends Exception> type =
        fault.startsWith("unchecked") ? IllegalStateException.class : FaultyFileSystem.Fault.class;
    assertThrows(type, writer::commit);
    assertFalse(new File(dir, "_master.grid").exists());
  }

  @Test
  void deepNestingIsRefusedOnASmallStack() throws Exception {
    var writer = open("");
    writer.write(new Text("POINT(1 2)"));
    var outcome = new CompletableFuture<IOException>();
    Text nested =
        new Text("GEOMETRYCOLLECTION(".repeat(100_000) + "POINT(1 2)" + ")".repeat(100_000));
    Runnable work =
        () ->
            outcome.complete(
                assertThrows(
                    IOException.class,
                    () -> {
                      writer.write(nested);
                      writer.commit();
                    }));
    new Thread(null, work, "small", 256 << 10).start();
    assertTrue(outcome.get(1, TimeUnit.MINUTES).getMessage().contains("nested more than 64"));
  }

  @Test
  void theEnginesLogReachesJava() throws IOException {
    var log = new java.io.StringWriter();
    var logger = org.apache.log4j.Logger.getLogger("org.gridwright.engine");
    logger.setLevel(Level.INFO);
    logger.addAppender(new WriterAppender(new SimpleLayout(), log));
    try (var writer = open("")) {
      writer.write(new Point(1, 1));
      writer.commit();
    }
    assertTrue(log.toString().contains("INFO - stored 1 records"), log.toString());
  }

  /**
   * Writes one point with a copy of our classes that has loaded nothing yet, under one system
   * property.
   */
  private void writeInNewLoader(String out, String sindex, String property, String value)
      throws Throwable {
    ClassLoader withoutUs =
        new ClassLoader(getClass().getClassLoader()) {
          @Override
          protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.startsWith("org.gridwright.")) {
              throw new ClassNotFoundException(name);
            }
            return super.loadClass(name, resolve);
          }
        };
    Properties before = (Properties) System.getProperties().clone();
    System.setProperty(property, value);
    conf.set("sindex", sindex);
    try (var loader =
        new URLClassLoader(new URL[] {new File(Command.JAR).toURI().toURL()}, withoutUs)) {
      Class<?> type = loader.loadClass(GridRecordWriter.class.getName());
      try (var writer =
          (Closeable)
              type.getConstructors()[0].newInstance(new Path(dir + "/" + out), conf, "", null)) {
        type.getMethod("write", Writable.class).invoke(writer, new Text("1,2"));
        type.getMethod("commit").invoke(writer);
      }
    } catch (InvocationTargetException e) {
      throw e.getCause();
    } finally {
      System.setProperties(before);
    }
  }

  @Test
  void twoClassLoadersEachLoadTheLibrary() throws Throwable {
    for (String out : List.of("first", "second")) {
      writeInNewLoader(out, "heap", "unused", "");
      assertEquals(List.of("1,2"), StoredIndex.read(conf, dir + "/" + out).allRecords());
    }
  }

  /** A heap's file is created by the calling thread, an R-tree's by a closing thread. */
  @ParameterizedTest
  @ValueSource(strings = {"heap", "rtree"})
  void aPanicBecomesAnException(String sindex) {
    String library =
        new File(Command.CARGO_TARGET, "debug/" + System.mapLibraryName("gridwright_jni"))
            .getPath();
    var thrown =
        assertThrows(
            IOException.class,
            () -> writeInNewLoader("panic-in-create-", sindex, "gridwright.library", library));
    assertTrue(thrown.getMessage().contains("a panic on request"), thrown.getMessage());
  }

  @Test
  void aLibraryThatCannotBeUsedGivesTheRemedy() {
    var unsupported =
        assertThrows(IOException.class, () -> writeInNewLoader("out", "heap", "os.arch", "vax"));
    assertTrue(
        unsupported.getMessage().contains("-vax; run scripts/build"), unsupported.getMessage());
    var unloadable =
        assertThrows(
            IOException.class,
            () -> writeInNewLoader("out", "heap", "gridwright.library", Command.JAR));
    assertTrue(unloadable.getMessage().contains("noexec"), unloadable.getMessage());
  }
}
