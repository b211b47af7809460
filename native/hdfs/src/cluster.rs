//! The connection to one HDFS, on which every call has a deadline.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::ToSocketAddrs;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs};

use gridwright_runtime::parallel::lock;
use gridwright_runtime::per_process::PerProcess;
use gridwright_runtime::units::parse_size;
use gridwright_storage::path::split_name;
use hdfs_native::acl::AclEntryScope;
use hdfs_native::{Client, ClientBuilder, HdfsError};
use tokio::runtime::{Builder, Runtime};

use crate::config::Config;

const TIMEOUT_KEY: &str = "gridwright.hdfs.timeout";

/// Acknowledgements and leases are background tasks, so the runtime needs threads of its own.
pub(crate) fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    RUNTIME.get(|| Builder::new_multi_thread().worker_threads(2).enable_all().build())
}

pub(crate) struct Cluster {
    pub client: Client,
    /// `hdfs://` and the nameservice, or the host and port.
    pub url: String,
    pub block_size: Option<u64>,
    pub replication: Option<u32>,
    umask: u32,
    /// Whether a default ACL takes the umask's place, as it does unless a site says otherwise.
    inherits_acls: bool,
    has_default_acl: Mutex<HashMap<String, bool>>,
    deadline: Duration,
}

impl Cluster {
    pub fn connect(authority: &str, config: &Config) -> io::Result<Arc<Self>> {
        let address = address_of(authority, config)?;
        let mut builder = ClientBuilder::new()
            .with_url(format!("hdfs://{}", as_in_tokens(&address)))
            // Its own reader would take the same files again, without includes or variables.
            .with_config_dir("/dev/null")
            .with_config(config.resolved())
            .with_io_runtime(runtime()?.handle().clone());
        // Under Kerberos a name here would ask to impersonate that user.
        let is_secure = config
            .get("hadoop.security.authentication")
            .is_some_and(|it| it.eq_ignore_ascii_case("kerberos"));
        if let Some(user) = config.user().filter(|_| !is_secure) {
            builder = builder.with_user(user);
        }
        let _within = runtime()?.enter();
        let seconds = |text: &str| {
            text.trim_end_matches('s').parse().ok().filter(|seconds| (1..=86_400).contains(seconds))
        };
        Ok(Arc::new(Self {
            client: builder.build().map_err(translate)?,
            url: format!("hdfs://{address}"),
            block_size: config
                .parsed("dfs.blocksize", |text| parse_size(text).ok().map(|bytes| bytes as u64))?,
            replication: config.parsed("dfs.replication", |text| text.parse().ok())?,
            umask: config.umask()?,
            inherits_acls: config
                .get("dfs.namenode.posix.acl.inheritance.enabled")
                .is_none_or(|it| !it.eq_ignore_ascii_case("false")),
            has_default_acl: Mutex::default(),
            deadline: Duration::from_secs(config.parsed(TIMEOUT_KEY, seconds)?.unwrap_or(60)),
        }))
    }

    /// The permission bits that a new entry of `dir` lacks. Hadoop's client leaves this choice to
    /// the NameNode, which ours cannot.
    pub fn umask_in(&self, dir: &str) -> io::Result<u32> {
        Ok(if self.inherits_acls && self.has_default_acl(dir)? { 0 } else { self.umask })
    }

    fn has_default_acl(&self, dir: &str) -> io::Result<bool> {
        if let Some(&known) = lock(&self.has_default_acl).get(dir) {
            return Ok(known);
        }
        let path = if dir.len() > 1 { dir.trim_end_matches('/') } else { "/" };
        let found = match self.call(self.client.get_acl_status(path)) {
            Ok(acl) => acl.entries.iter().any(|it| matches!(it.scope, AclEntryScope::Default)),
            // A directory that is still to be made will inherit its parent's.
            Err(error) if error.kind() == ErrorKind::NotFound && path != "/" => {
                return self.has_default_acl(split_name(path).0);
            }
            Err(error) if error.kind() == ErrorKind::Unsupported => false,
            Err(error) => return Err(error),
        };
        lock(&self.has_default_acl).insert(dir.into(), found);
        Ok(found)
    }

    /// Waits for a call, until the deadline.
    pub fn call<T>(&self, call: impl Future<Output = hdfs_native::Result<T>>) -> io::Result<T> {
        let late = |_| {
            let seconds = self.deadline.as_secs();
            let problem =
                format!("{} or one of its DataNodes gave no answer in {seconds} s", self.url);
            io::Error::new(
                ErrorKind::TimedOut,
                format!("{problem}; check that they are up, or raise {TIMEOUT_KEY}"),
            )
        };
        runtime()?
            .block_on(async { tokio::time::timeout(self.deadline, call).await })
            .map_err(late)?
            .map_err(translate)
    }
}

/// The nameservice, or else the host and port.
fn address_of(authority: &str, config: &Config) -> io::Result<String> {
    const USUAL_PORT: u16 = 8020;
    let with_port =
        authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = with_port.map_or((authority, None), |(host, port)| (host, Some(port)));
    match (config.get(&format!("dfs.ha.namenodes.{host}")), port) {
        (Some(_), None | Some(USUAL_PORT)) => Ok(host.into()),
        (Some(_), Some(port)) => Err(io::Error::new(
            ErrorKind::InvalidInput,
            format!("{host} is a nameservice, which has no port; leave out :{port}"),
        )),
        (None, Some(_)) => Ok(authority.into()),
        (None, None) => Ok(config
            .get(&format!("dfs.namenode.rpc-address.{host}"))
            .unwrap_or_else(|| format!("{host}:{USUAL_PORT}"))),
    }
}

/// Hadoop names a token's service by IP address, and the client looks for its URL's literal text.
fn as_in_tokens(address: &str) -> String {
    let tokens = env::var_os("HADOOP_TOKEN_FILE_LOCATION").and_then(|path| fs::read(path).ok());
    let numeric = tokens.and_then(|tokens| {
        let mut candidates = address.to_socket_addrs().ok()?.map(|it| it.to_string());
        candidates.find(|it| memchr::memmem::find(&tokens, it.as_bytes()).is_some())
    });
    numeric.unwrap_or_else(|| address.into())
}

/// The kind of the result says whether another try could help: see `files::may_pass`.
fn translate(error: HdfsError) -> io::Error {
    let (kind, text) = match error {
        HdfsError::FileNotFound(path) => {
            (ErrorKind::NotFound, format!("no such file or directory: {path}"))
        }
        HdfsError::AlreadyExists(_) => (ErrorKind::AlreadyExists, "it exists already".into()),
        HdfsError::IOError(cause) => {
            (cause.kind(), format!("a NameNode or DataNode is unreachable: {cause}"))
        }
        HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
            let name = class.rsplit('.').next().unwrap_or_default();
            let kind = match name {
                "FileNotFoundException" | "ParentNotDirectoryException" => ErrorKind::NotFound,
                "AccessControlException" | "SafeModeException" => ErrorKind::PermissionDenied,
                "AlreadyBeingCreatedException" | "FileAlreadyExistsException" => {
                    ErrorKind::AlreadyExists
                }
                // ACLs are switched off.
                "AclException" | "UnsupportedOperationException" => ErrorKind::Unsupported,
                _ if name.contains("Quota") => ErrorKind::QuotaExceeded,
                _ => ErrorKind::Other,
            };
            // The server's stack trace follows the first line.
            (kind, format!("{name}: {}", message.lines().next().unwrap_or_default()))
        }
        error @ (HdfsError::SASLError(_)
        | HdfsError::GSSAPIError(..)
        | HdfsError::NoSASLMechanism) => {
            let remedy = "run kinit, or name a delegation token in HADOOP_TOKEN_FILE_LOCATION";
            (ErrorKind::PermissionDenied, format!("authentication failed ({error:?}); {remedy}"))
        }
        HdfsError::UnsupportedFeature(feature) => {
            let what =
                if feature.contains("encryption zone") { "an encryption zone" } else { &feature };
            let remedy = "use `hadoop jar gridwright.jar`";
            (ErrorKind::Unsupported, format!("the executable does not support {what}; {remedy}"))
        }
        error => (ErrorKind::Other, format!("{error:?}")),
    };
    io::Error::new(kind, text)
}
