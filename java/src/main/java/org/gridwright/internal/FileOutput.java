package org.gridwright.internal;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.io.compress.CompressionCodec;

/** A file that the engine writes. */
final class FileOutput implements Closeable {
  private final FSDataOutputStream file;
  private final OutputStream out;
  private final byte[] bytes = new byte[64 << 10];

  /** The codec may be null. */
  FileOutput(FSDataOutputStream file, CompressionCodec codec) throws IOException {
    this.file = file;
    try {
      out = codec == null ? file : codec.createOutputStream(file);
    } catch (IOException | RuntimeException | LinkageError e) {
      IOUtils.closeStream(file);
      throw e;
    }
  }

  void write(ByteBuffer view) throws IOException {
    while (view.hasRemaining()) {
      int count = Math.min(view.remaining(), bytes.length);
      view.get(bytes, 0, count);
      out.write(bytes, 0, count);
    }
  }

  @Override
  public void close() throws IOException {
    try {
      out.close();
    } catch (IOException e) {
      if (S3a.isTaken(e)) {
        throw (IOException) new FileAlreadyExistsException(e.getMessage()).initCause(e);
      }
      throw e;
    }
  }

  /** On an object store, closing it would publish a part of it. */
  void abandon() throws IOException {
    if (file.hasCapability(StreamCapabilities.ABORTABLE_STREAM)) {
      file.abort();
    } else {
      out.close();
    }
  }
}
