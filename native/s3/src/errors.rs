//! The client's errors, in few words and without secrets.

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::{env, iter};

use object_store::Error;

const SECRETS: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_TOKEN"];

fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

/// A server's answer may repeat the request, with its token. So only its code and message are kept.
pub(crate) fn translate(error: Error, own_secrets: &[String]) -> io::Error {
    const CHECK_KEYS: &str = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and what they may do";
    let all = error.to_string();
    let answer = element(&all, "Code")
        .map(|code| format!("{code}: {}", element(&all, "Message").unwrap_or_default()));
    let (kind, text) = match (&error, answer) {
        (_, Some(answer)) if answer.starts_with("NoSuchBucket") => (
            ErrorKind::InvalidInput,
            "the bucket does not exist; check its name, and AWS_ENDPOINT_URL".into(),
        ),
        (Error::NotFound { .. }, _) => (ErrorKind::NotFound, "no such object".into()),
        (Error::AlreadyExists { .. }, _) => (ErrorKind::AlreadyExists, "it exists already".into()),
        (Error::Precondition { .. }, _) => {
            (ErrorKind::Other, "it was replaced while it was read".into())
        }
        (Error::PermissionDenied { .. } | Error::Unauthenticated { .. }, answer) => (
            ErrorKind::PermissionDenied,
            format!("{}; {CHECK_KEYS}", answer.as_deref().unwrap_or("access is denied")),
        ),
        (_, Some(answer)) => (
            ErrorKind::Other,
            format!("S3 answered {answer}; check AWS_REGION, or else {CHECK_KEYS}"),
        ),
        _ => {
            let root = iter::successors(error.source(), |cause| (*cause).source()).last();
            let cause = root.map_or(all, ToString::to_string);
            (
                ErrorKind::Other,
                format!(
                    "S3 cannot be reached ({cause}); check AWS_ENDPOINT_URL, AWS_REGION and the credentials"
                ),
            )
        }
    };
    let secrets = SECRETS
        .iter()
        .filter_map(|name| env::var(name).ok())
        .filter(|it| !it.is_empty())
        .chain(own_secrets.iter().cloned());
    io::Error::new(kind, secrets.fold(text, |text, secret| text.replace(&secret, "[hidden]")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_request_is_left_out() {
        let answer = "<Error><Code>SignatureDoesNotMatch</Code><Message>Check it.</Message>\
                      <CanonicalRequest>x-amz-security-token:token-of-a-role</CanonicalRequest></Error>";
        let told =
            translate(Error::Generic { store: "S3", source: answer.into() }, &[]).to_string();
        assert!(
            told.contains("SignatureDoesNotMatch: Check it.") && !told.contains("token-of"),
            "{told}"
        );
    }
}
