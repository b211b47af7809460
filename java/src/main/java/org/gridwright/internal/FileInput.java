package org.gridwright.internal;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.hadoop.fs.FSDataInputStream;

/** A file that the engine reads. */
final class FileInput implements Closeable {
  private static final int PIECE = 256 << 10;

  private final FSDataInputStream in;
  private final boolean isRemote;
  private final byte[] bytes = new byte[PIECE];

  FileInput(FSDataInputStream in, boolean isRemote) {
    this.in = in;
    this.isRemote = isRemote;
  }

  /** Returns how many bytes it put into the view: 0 only at the end of the file. */
  int read(long offset, ByteBuffer view) throws IOException {
    int wanted = Math.min(view.remaining(), PIECE);
    int count;
    // After a seek a DataNode sends far ahead, which a sample's short read would waste.
    if (isRemote && wanted < PIECE / 4 && offset != in.getPos()) {
      count = in.read(offset, bytes, 0, wanted);
    } else {
      if (offset != in.getPos()) {
        in.seek(offset);
      }
      count = in.read(bytes, 0, wanted);
    }
    if (count == 0 && wanted > 0) {
      throw new IOException(
          "the file system read nothing at byte " + offset + ", yet the file goes on");
    }
    view.put(bytes, 0, Math.max(count, 0));
    return view.position();
  }

  void abandon() throws IOException {
    close();
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
