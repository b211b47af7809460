//! Repeats the requests that S3 answers with a passing fault.
//!
//! `object_store` has one time limit for these and for an endpoint that is dead, does not repeat a
//! `RequestTimeout`, and takes most errors that come with the status 200 for a success.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::header::IF_NONE_MATCH;
use http::{HeaderValue, Method, StatusCode};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};

/// S3 sends 503 for as long as it takes to scale a prefix.
const PATIENCE: Duration = Duration::from_secs(120);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(crate) struct Connector {
    /// Whether an upload in parts completes only if its key is free. The library has no such option.
    pub completes_if_absent: bool,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Retrying {
            client: ReqwestConnector::default().connect(options)?,
            completes_if_absent: self.completes_if_absent,
            has_given_up: AtomicBool::new(false),
        }))
    }
}

#[derive(Debug)]
struct Retrying {
    client: HttpClient,
    completes_if_absent: bool,
    /// Once one request has waited in vain, those that clean up after it do not wait as long again.
    has_given_up: AtomicBool,
}

fn completes_upload(request: &HttpRequest) -> bool {
    request.method() == Method::POST
        && request.uri().query().is_some_and(|it| it.contains("uploadId="))
}

impl Retrying {
    /// Gives the response, and whether it tells of a passing fault.
    async fn try_once(&self, request: &HttpRequest) -> Result<(HttpResponse, bool), HttpError> {
        let response = self.client.execute(request.clone()).await?;
        // S3 sends the status of these two before it has done their work.
        let result = match request.headers().contains_key("x-amz-copy-source") {
            true => Some("</CopyObjectResult>"),
            false => completes_upload(request).then_some("</CompleteMultipartUploadResult>"),
        };
        let status = response.status();
        let result = result.filter(|_| status == StatusCode::OK);
        if result.is_none() && status != StatusCode::BAD_REQUEST {
            return Ok((response, matches!(status.as_u16(), 429 | 500 | 502..=504)));
        }
        let (mut head, body) = response.into_parts();
        let body = body.bytes().await?;
        let text = String::from_utf8_lossy(&body);
        let is_lost = result.is_some_and(|result| !text.contains(result));
        let is_refused = text.contains("<Code>PreconditionFailed<");
        if is_lost {
            head.status = if is_refused {
                StatusCode::PRECONDITION_FAILED
            } else {
                StatusCode::INTERNAL_SERVER_ERROR
            };
        }
        let may_pass = is_lost && !is_refused || text.contains("<Code>RequestTimeout<");
        Ok((HttpResponse::from_parts(head, body.into()), may_pass))
    }
}

#[async_trait]
impl HttpService for Retrying {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if self.completes_if_absent && completes_upload(&request) {
            request.headers_mut().insert(IF_NONE_MATCH, HeaderValue::from_static("*"));
        }
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let (response, may_pass) = self.try_once(&request).await?;
            if !may_pass || began.elapsed() > PATIENCE || self.has_given_up.load(Relaxed) {
                self.has_given_up.store(may_pass, Relaxed);
                return Ok(response);
            }
            // Writers that were refused together must not all come back together.
            tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }
}
