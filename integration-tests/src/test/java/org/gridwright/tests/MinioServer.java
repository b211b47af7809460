package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.util.Map;

/** A real S3 server on loopback, which has an empty bucket called "bucket". */
final class MinioServer implements AutoCloseable {
  static final String KEY = "the-test-key";
  static final String SECRET = "the-test-secret";

  final String endpoint;
  private final Process process;

  MinioServer(File dir) throws IOException, InterruptedException {
    String address;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      address = "127.0.0.1:" + free.getLocalPort();
    }
    endpoint = "http://" + address;
    assertTrue(new File(dir, "data/bucket").mkdirs());
    ProcessBuilder builder =
        new ProcessBuilder("minio", "server", "--quiet", "--address", address, dir + "/data");
    builder.environment().keySet().removeIf(it -> !it.equals("PATH"));
    builder
        .environment()
        .putAll(
            Map.of(
                "HOME",
                dir.getPath(),
                "MINIO_ROOT_USER",
                KEY,
                "MINIO_ROOT_PASSWORD",
                SECRET,
                "MINIO_UPDATE",
                "off",
                "MINIO_BROWSER",
                "off"));
    process = builder.redirectErrorStream(true).redirectOutput(new File(dir, "minio.log")).start();
    while (!isReady()) {
      assertTrue(process.isAlive());
      Thread.sleep(100);
    }
  }

  private boolean isReady() {
    try {
      var health = URI.create(endpoint + "/minio/health/cluster").toURL();
      return ((HttpURLConnection) health.openConnection(Proxy.NO_PROXY)).getResponseCode() == 200;
    } catch (IOException stillStarting) {
      return false;
    }
  }

  /** For the executable. */
  Map<String, String> environment() {
    return Map.of(
        "AWS_ACCESS_KEY_ID", KEY, "AWS_SECRET_ACCESS_KEY", SECRET, "AWS_ENDPOINT_URL", endpoint);
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
