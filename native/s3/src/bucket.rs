//! The client for one bucket, on which every request has a deadline.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gridwright_runtime::per_process::PerProcess;
use object_store::aws::{AmazonS3, AmazonS3ConfigKey};
use object_store::{BackoffConfig, ClientConfigKey, RetryConfig};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use crate::errors::translate;
use crate::hadoop::S3aSettings;
use crate::retry::Connector;

pub(crate) type Request<T> = JoinHandle<object_store::Result<T>>;

fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    RUNTIME.get(|| Builder::new_multi_thread().enable_all().build())
}

#[derive(Clone)]
pub(crate) struct Bucket {
    pub client: Arc<AmazonS3>,
    runtime: &'static Runtime,
    secrets: Arc<[String]>,
}

impl Bucket {
    /// If it `completes_if_absent`, an upload in parts fails where its key is taken.
    pub fn connect(
        name: &str,
        settings: &S3aSettings,
        completes_if_absent: bool,
    ) -> io::Result<Self> {
        // It fails only if the program has chosen its own, which then serves.
        #[allow(deprecated, reason = "it lacks only post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // With the 30 s of the last request, a dead endpoint is told within a minute.
        let backoff =
            BackoffConfig { max_backoff: Duration::from_secs(3), ..BackoffConfig::default() };
        let retry = RetryConfig { backoff, max_retries: 8, retry_timeout: Duration::from_secs(20) };
        let mut builder = settings
            .with_encryption(name, settings.builder(name))?
            .with_bucket_name(name)
            .with_retry(retry)
            .with_http_connector(Connector { completes_if_absent });
        let endpoints = [AmazonS3ConfigKey::Endpoint, AmazonS3ConfigKey::S3Endpoint];
        if endpoints
            .iter()
            .filter_map(|key| builder.get_config_value(key))
            .any(|url| url.starts_with("http://"))
        {
            builder =
                builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::AllowHttp), "true");
        }
        let runtime = runtime()?;
        let _within = runtime.enter();
        let secrets: Arc<[String]> = settings.secrets(name).into();
        let client = builder.build().map_err(|it| translate(it, &secrets))?.into();
        Ok(Self { client, runtime, secrets })
    }

    pub fn call<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        self.runtime.block_on(request).map_err(|it| translate(it, &self.secrets))
    }

    /// Lets a request run while the caller goes on.
    pub fn start<T: Send + 'static>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> Request<T> {
        self.runtime.spawn(request)
    }

    pub fn wait<T>(&self, request: Request<T>) -> io::Result<T> {
        self.runtime.block_on(request)?.map_err(|it| translate(it, &self.secrets))
    }
}
