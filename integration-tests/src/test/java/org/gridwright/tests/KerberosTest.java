package org.gridwright.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.PrivilegedExceptionAction;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.minikdc.MiniKdc;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.util.NativeCodeLoader;
import org.gridwright.Rectangle;
import org.gridwright.bench.WriterJob;
import org.gridwright.cluster.MiniCluster;
import org.gridwright.mapreduce.GridOutputFormat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * A secured HDFS and YARN. The executable needs the system's GSSAPI library for Kerberos, though
 * not for a token.
 */
@Tag("system")
final class KerberosTest {
  private static final List<String> RECORDS = Data.rectangles(3_000);

  /** A secure shuffle serves only files of the job's user, and the containers run as this one. */
  private static final String OS_USER = System.getProperty("user.name");

  @TempDir static File dir;
  private static MiniKdc kdc;
  private static Cluster cluster;
  private static File keytab;
  private static File osUsersKeytab;
  private static Configuration settings;

  @BeforeAll
  static void start() throws Exception {
    loadLibhadoop();
    kdc =
        new MiniKdc(
            MiniKdc.createConf(), Files.createDirectory(dir.toPath().resolve("kdc")).toFile());
    kdc.start();
    File services = new File(dir, "services.keytab");
    keytab = new File(dir, "analyst.keytab");
    kdc.createPrincipal(services, "hdfs/localhost", "HTTP/localhost");
    kdc.createPrincipal(keytab, "analyst");
    osUsersKeytab = new File(dir, "os-user.keytab");
    kdc.createPrincipal(osUsersKeytab, OS_USER);
    settings = new Configuration(false);
    settings.set("hadoop.security.authentication", "kerberos");
    for (String daemon : List.of("namenode", "datanode")) {
      settings.set("dfs." + daemon + ".kerberos.principal", "hdfs/localhost@" + kdc.getRealm());
      settings.set("dfs." + daemon + ".keytab.file", services.getPath());
    }
    settings.set("dfs.web.authentication.kerberos.principal", "HTTP/localhost@" + kdc.getRealm());
    settings.set("yarn.resourcemanager.principal", "hdfs/localhost@" + kdc.getRealm());
    settings.set("yarn.resourcemanager.keytab", services.getPath());
    for (String daemon : List.of("yarn.nodemanager", "mapreduce.jobhistory")) {
      settings.set(daemon + ".principal", "hdfs/localhost@" + kdc.getRealm());
      settings.set(daemon + ".keytab", services.getPath());
    }
    String realm = "-Djava.security.krb5.conf=" + kdc.getKrb5conf();
    for (String key :
        List.of(MRJobConfig.MAPRED_ADMIN_USER_ENV, MRJobConfig.MR_AM_ADMIN_USER_ENV)) {
      settings.set(key, "JAVA_TOOL_OPTIONS=" + realm);
    }
    settings.setBoolean("dfs.block.access.token.enable", true);
    settings.setBoolean("dfs.encrypt.data.transfer", true);
    settings.setBoolean("ignore.secure.ports.for.testing", true);
    settings.set("hadoop.proxyuser.analyst.hosts", "*");
    settings.set("hadoop.proxyuser.analyst.users", "intern");
    UserGroupInformation.setConfiguration(settings);
    cluster = new Cluster(new MiniCluster(dir, settings, 1, false).withYarn());
    Data.write(cluster.conf(), "/rects.csv", RECORDS);
    cluster.fs.setPermission(new Path("/"), new FsPermission("777"));
    cluster.fs.setPermission(new Path("/staging"), new FsPermission("1777"));
    cluster.environment.put("JVM_OPTION", realm);
    cluster.environment.put("KRB5_CONFIG", kdc.getKrb5conf().getPath());
    cluster.environment.put("KRB5CCNAME", "MEMORY:");
    cluster.environment.put("RUST_LOG", "trace,hdfs_native::hdfs=trace");
  }

  /** A secure shuffle needs it. It is removed again, since the other tests are to run without. */
  private static void loadLibhadoop() throws IOException {
    var unpacked = Command.ROOT.toPath().resolve("integration-tests/target/nativelib");
    String platform = "Linux-" + System.getProperty("os.arch");
    var copy = Files.copy(unpacked.resolve(platform + "/libhadoop.so"), Paths.get("libhadoop.so"));
    boolean isLoaded = NativeCodeLoader.isNativeCodeLoaded();
    Files.delete(copy);
    assertTrue(isLoaded);
  }

  private static Job localJob() throws IOException {
    Job job = Job.getInstance(cluster.conf());
    job.getConfiguration().set(MRConfig.FRAMEWORK_NAME, MRConfig.LOCAL_FRAMEWORK_NAME);
    return job;
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
    kdc.stop();
  }

  private static UserGroupInformation analyst() throws IOException {
    return UserGroupInformation.loginUserFromKeytabAndReturnUGI(
        "analyst@" + kdc.getRealm(), keytab.getPath());
  }

  private static Command index(String output, String variable, Object value) throws Exception {
    Map<String, String> environment = new HashMap<>(cluster.environment);
    environment.put(variable, value.toString());
    return Command.run(
        environment,
        Command.GRIDWRIGHT,
        "index",
        "hdfs:///rects.csv",
        "hdfs://" + output,
        "shape:rect",
        "--cells",
        "3");
  }

  private static void assertWrittenByAnalyst(String output) throws IOException {
    assertWrittenBy("analyst", output);
  }

  private static void assertWrittenBy(String user, String output) throws IOException {
    for (StoredIndex.Part part : cluster.index(output).holdsExactly(RECORDS).parts()) {
      assertEquals(user, cluster.fs.getFileStatus(new Path(output, part.name())).getOwner());
    }
  }

  /** A token or key would show as a list of bytes, or as a long run of hex or base 64. */
  private static void assertNoSecrets(String log) {
    assertFalse(
        log.matches("(?si).*(password|identifier|encryption_key|(\\d+, ){8}|[A-Za-z0-9+=_]{40}).*"),
        log);
  }

  /** Only the client has the keytab, so the tasks have nothing but their tokens. */
  @ParameterizedTest
  @EnumSource(names = {"JAR", "SUBMIT"})
  void aJobRunsOnYarn(Way way) throws Exception {
    Cluster client =
        cluster
            .with("KRB5_CLIENT_KTNAME", osUsersKeytab)
            .with("KRB5KEYTAB", osUsersKeytab)
            .with("KRB5PRINCIPAL", OS_USER + "@" + kdc.getRealm())
            .with("KRB5CCNAME", dir + "/tickets-" + way);
    String log =
        way.index(client, "/rects.csv", "/" + way, "shape:rect", "--cells", 4, "--reducers", 2)
            .succeeds()
            .err();
    assertTrue(log.contains("Launched reduce tasks="), log);
    assertWrittenBy(OS_USER, "/" + way);
  }

  /** Python has neither a ticket nor a file of tokens, so its driver can only have Spark's. */
  @Test
  void sparkRunsOnYarnWithTheApplicationsTokens() throws Exception {
    var job =
        Files.writeString(
            dir.toPath().resolve("job.py"),
            """
            import gridwright.spark as gs
            from pyspark.sql import SparkSession

            with SparkSession.builder.getOrCreate() as spark:
                gs.index("/rects.csv", "/spark", shape="rect", cells=4)
                print(gs.delete("/spark", rect=(20, 20, 60, 60), count=True).deleted)
            """);
    String site = System.getProperty("cargo.built") + "/site-packages";
    String find = "import pyspark, sys; print(pyspark.__path__[0]); print(sys.executable)";
    List<String> found = Data.lines(cluster.run("python3", "-c", find).succeeds().out());
    String jvm =
        cluster.environment.get("JVM_OPTION")
            + " -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true";
    Stream<String> settings =
        Stream.of(
            "driver.host=127.0.0.1",
            "driver.bindAddress=127.0.0.1",
            "ui.enabled=false",
            "executor.instances=1",
            "yarn.jars=local:" + found.get(0) + "/jars/*",
            "yarn.populateHadoopClasspath=false",
            "yarn.stagingDir=" + cluster.url("/staging"),
            "pyspark.python=" + found.get(1),
            "executorEnv.PYTHONPATH=" + site,
            "executorEnv.SPARK_LOCAL_IP=127.0.0.1",
            "yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1",
            "driver.extraJavaOptions=" + jvm,
            "executor.extraJavaOptions=" + jvm,
            "yarn.am.extraJavaOptions=" + jvm);
    Command run =
        cluster
            .with("CLASSPATH", null)
            .with("HADOOP_HOME", null)
            .with("PYTHONPATH", site)
            .with("SPARK_HOME", found.get(0))
            .with("SPARK_LOCAL_IP", "127.0.0.1")
            .run(
                found.get(0) + "/bin/spark-submit",
                "--master=yarn",
                "--principal=" + OS_USER + "@" + kdc.getRealm(),
                "--keytab=" + osUsersKeytab,
                settings.map(it -> "--conf=spark." + it).toArray(String[]::new),
                job);
    int inWindow = Data.meeting(RECORDS, new Rectangle(20, 20, 60, 60)).size();
    assertTrue(run.succeeds().out().lines().anyMatch(it -> it.equals("" + inWindow)), run.out());
    assertWrittenBy(OS_USER, "/spark");
  }

  @Test
  void ourFormatWritesAsTheLoggedInUserFromEveryThread() throws Exception {
    PrivilegedExceptionAction<Boolean> run =
        () -> {
          Job job = localJob();
          job.getConfiguration().set("sindex", "rtree");
          job.getConfiguration().set("shape", "rect");
          job.setMapperClass(WriterJob.Unkeyed.class);
          job.setNumReduceTasks(0);
          job.setOutputFormatClass(GridOutputFormat.class);
          FileInputFormat.setInputPaths(job, "/rects.csv");
          FileOutputFormat.setOutputPath(job, new Path("/format"));
          return job.waitForCompletion(false);
        };
    assertTrue(analyst().doAs(run));
    assertWrittenByAnalyst("/format");
  }

  /** With a token, as in a task, this client needs no Kerberos and so can shuffle. */
  @Test
  void theJarsIndexJobWritesWithADelegationToken() throws Exception {
    Cluster task =
        cluster
            .withSiteFiles(
                xml -> xml.replace(">kerberos<", ">simple<").replace(">yarn<", ">local<"))
            .with("HADOOP_TOKEN_FILE_LOCATION", tokenFile());
    assertNoSecrets(task.jar("index", "/rects.csv", "/jar", "shape:rect").succeeds().err());
    assertWrittenByAnalyst("/jar");
  }

  @Test
  void theExecutableWritesWithKerberos() throws Exception {
    assertNoSecrets(index("/kerberos", "KRB5_CLIENT_KTNAME", keytab).succeeds().err());
    assertWrittenByAnalyst("/kerberos");
  }

  @Test
  void theExecutableActsForAProxyUser() throws Exception {
    Cluster proxy = cluster.with("KRB5_CLIENT_KTNAME", keytab).with("HADOOP_PROXY_USER", "intern");
    Way.EXECUTABLE.index(proxy, "hdfs:///rects.csv", "hdfs:///proxy", "shape:rect").succeeds();
    assertEquals("intern", cluster.fs.getFileStatus(new Path("/proxy/data_00001")).getOwner());
  }

  /** Hadoop submits a job with the settings of {@code submit}, and must fetch both tokens. */
  @Test
  void submitAsksForATokenOfTheInputsNameNode(@TempDir File elsewhere) throws Exception {
    try (MiniCluster other = new MiniCluster(elsewhere, settings, 1, false)) {
      Data.write(other.conf(), "/far.csv", RECORDS);
      String input = other.hdfs().getURI() + "/far.csv";
      String script =
          Way.SUBMIT
              .index(
                  cluster.with("KRB5_CLIENT_KTNAME", keytab),
                  input,
                  "/far",
                  "shape:rect",
                  "--dry-run")
              .succeeds()
              .out();
      Matcher setting = Pattern.compile(MRJobConfig.JOB_NAMENODES + "=([^' ]*)").matcher(script);
      assertTrue(setting.find(), script);
      PrivilegedExceptionAction<Credentials> submit =
          () -> {
            Job job = localJob();
            job.getConfiguration().set(MRJobConfig.JOB_NAMENODES, setting.group(1));
            job.setNumReduceTasks(0);
            FileInputFormat.setInputPaths(job, "/rects.csv");
            FileOutputFormat.setOutputPath(job, new Path("/near"));
            assertTrue(job.waitForCompletion(false));
            return job.getCredentials();
          };
      Credentials tokens = analyst().doAs(submit);
      for (FileSystem fs : List.of(cluster.fs, other.hdfs().getFileSystem())) {
        assertNotNull(tokens.getToken(new Text(fs.getCanonicalServiceName())), fs.toString());
      }
    }
  }

  private static String tokenFile() throws Exception {
    Credentials credentials = new Credentials();
    PrivilegedExceptionAction<Token<?>[]> fetch =
        () -> FileSystem.get(cluster.conf()).addDelegationTokens("analyst", credentials);
    assertEquals(1, analyst().doAs(fetch).length);
    credentials.writeTokenStorageFile(new Path("file:" + dir + "/tokens"), cluster.conf());
    return dir + "/tokens";
  }

  @Test
  void theExecutableWritesWithOnlyADelegationToken() throws Exception {
    assertNoSecrets(index("/token", "HADOOP_TOKEN_FILE_LOCATION", tokenFile()).succeeds().err());
    assertWrittenByAnalyst("/token");
  }

  @Test
  void withNeitherItSaysWhatToDo() throws Exception {
    index("/nobody", "HADOOP_USER_NAME", "analyst").failsWith("kinit");
  }
}
