package org.gridwright.tests;

import java.io.IOException;
import java.util.EnumSet;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.util.Progressable;

/** HDFS, in containers that halt in the middle of their work, once. */
public final class DyingFileSystem extends DistributedFileSystem {
  static final Path DIED = new Path("/died");

  private final AtomicInteger dataFiles = new AtomicInteger();

  /** {@code when} is "tasks", "rewrites" or "commit". */
  static String[] settings(String when) {
    return new String[] {
      "-D", "fs.hdfs.impl=" + DyingFileSystem.class.getName(), "-D", "die.in=" + when
    };
  }

  /** A task's JVM has its attempt on its command line. */
  private boolean isDoomed(String kind) {
    return isDoomed("tasks", kind);
  }

  private boolean isDoomed(String when, String kind) {
    return getConf().get("die.in").equals(when)
        && System.getProperty("sun.java.command").contains("_" + kind + "_000000_0");
  }

  @Override
  public FSDataInputStream open(Path path) throws IOException {
    FSDataInputStream file = super.open(path);
    if (!isDoomed("m") || !path.getName().endsWith(".csv")) {
      return file;
    }
    return new FSDataInputStream(
        new FSInputStream() {
          @Override
          public int read() throws IOException {
            return file.read();
          }

          @Override
          public int read(byte[] bytes, int start, int length) throws IOException {
            if (file.getPos() > 300_000) {
              Runtime.getRuntime().halt(9);
            }
            return file.read(bytes, start, length);
          }

          @Override
          public void seek(long position) throws IOException {
            file.seek(position);
          }

          @Override
          public long getPos() throws IOException {
            return file.getPos();
          }

          @Override
          public boolean seekToNewSource(long position) {
            return false;
          }
        });
  }

  /** A file that is to be synced is made by this form of the call. */
  @Override
  public FSDataOutputStream create(
      Path path,
      FsPermission permission,
      EnumSet<CreateFlag> flags,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    boolean isDoomed = isDoomed("r") || isDoomed("rewrites", "m");
    if (isDoomed && path.getName().contains("data_") && dataFiles.incrementAndGet() == 3) {
      Runtime.getRuntime().halt(9);
    }
    return super.create(path, permission, flags, bufferSize, replication, blockSize, progress);
  }

  /** Dies with the master written, one fragment removed, and no {@code _SUCCESS}. */
  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    if (getConf().get("die.in").equals("commit")
        && path.getName().equals("_fragment-part-00001.json")
        && createNewFile(DIED)) {
      Runtime.getRuntime().halt(9);
    }
    return super.delete(path, recursive);
  }
}
