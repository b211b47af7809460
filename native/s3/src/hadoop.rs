//! The settings of Hadoop's S3A, which a Spark application or the jar has in the place of AWS's variables.

use std::collections::HashMap;
use std::io::{self, ErrorKind};

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};

const CREDENTIALS: [(&str, AmazonS3ConfigKey); 3] = [
    ("access.key", AmazonS3ConfigKey::AccessKeyId),
    ("secret.key", AmazonS3ConfigKey::SecretAccessKey),
    ("session.token", AmazonS3ConfigKey::Token),
];

/// It has no `Debug`, since it holds secrets.
#[derive(Default)]
pub(crate) struct S3aSettings(pub HashMap<String, String>);

impl S3aSettings {
    /// A bucket's own setting comes first.
    fn get(&self, bucket: &str, name: &str) -> Option<&str> {
        let keys = [format!("fs.s3a.bucket.{bucket}.{name}"), format!("fs.s3a.{name}")];
        keys.iter().find_map(|key| self.0.get(key)).map(String::as_str).filter(|it| !it.is_empty())
    }

    pub fn secrets(&self, bucket: &str) -> Vec<String> {
        CREDENTIALS
            .iter()
            .filter_map(|(name, _)| self.get(bucket, name))
            .map(String::from)
            .collect()
    }

    /// Files must never be stored less safely than the settings ask.
    pub fn with_encryption(
        &self,
        bucket: &str,
        builder: AmazonS3Builder,
    ) -> io::Result<AmazonS3Builder> {
        let either = |new, old| self.get(bucket, new).or_else(|| self.get(bucket, old));
        let Some(method) = either("encryption.algorithm", "server-side-encryption-algorithm")
        else {
            return Ok(builder);
        };
        let unsupported = |problem: String| io::Error::new(ErrorKind::Unsupported, problem);
        let header = match method.trim().to_ascii_uppercase().as_str() {
            "AES256" => "AES256",
            "SSE-KMS" => "aws:kms",
            "DSSE-KMS" => "aws:kms:dsse",
            _ => {
                let remedy = "use the jar on Hadoop 3.4.2 or later";
                return Err(unsupported(format!(
                    "gridwright's S3 client has no {method} encryption; {remedy}"
                )));
            }
        };
        let key =
            either("encryption.key", "server-side-encryption.key").filter(|_| header != "AES256");
        let settings = [("aws_server_side_encryption", Some(header)), ("aws_sse_kms_key_id", key)];
        settings.into_iter().try_fold(builder, |builder, (name, value)| match value {
            Some(value) => Ok(builder.with_config(name.parse().map_err(io::Error::other)?, value)),
            None => Ok(builder),
        })
    }

    /// AWS's variables count only where the settings say nothing. Keys of the two are never mixed.
    pub fn builder(&self, bucket: &str) -> AmazonS3Builder {
        let mut builder = AmazonS3Builder::from_env();
        if !self.secrets(bucket).is_empty() {
            let places = [
                AmazonS3ConfigKey::Region,
                AmazonS3ConfigKey::Endpoint,
                AmazonS3ConfigKey::S3Endpoint,
            ];
            let kept = Vec::from_iter(
                places.into_iter().filter_map(|key| Some((key, builder.get_config_value(&key)?))),
            );
            builder = kept
                .into_iter()
                .fold(AmazonS3Builder::new(), |it, (key, value)| it.with_config(key, value));
        }
        for (name, key) in
            CREDENTIALS.into_iter().chain([("endpoint.region", AmazonS3ConfigKey::Region)])
        {
            if let Some(value) = self.get(bucket, name) {
                builder = builder.with_config(key, value);
            }
        }
        let Some(endpoint) = self.get(bucket, "endpoint") else { return builder };
        let scheme = match self.get(bucket, "connection.ssl.enabled") {
            _ if endpoint.contains("://") => "",
            Some(flag) if flag.eq_ignore_ascii_case("false") => "http://",
            _ => "https://",
        };
        builder.with_config(AmazonS3ConfigKey::S3Endpoint, format!("{scheme}{endpoint}"))
    }
}
