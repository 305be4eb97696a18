//! The HTTP engine as a [`Fetcher`].

use std::sync::Arc;

use futures_util::future::BoxFuture;
use scrapehost_model::{Body, Document, Result, Warnings};
use scrapehost_net::Net;

use super::{FetchOutput, FetchRequest, FetchedPage, Fetcher};
use crate::ExtractMode;
use crate::classify::{Observation, classify_response};

pub(crate) struct HttpFetcher<'a> {
    pub net: &'a Net,
}

impl Fetcher for HttpFetcher<'_> {
    fn fetch<'a>(&'a self, request: FetchRequest<'a>) -> BoxFuture<'a, Result<FetchOutput>> {
        Box::pin(async move {
            let FetchRequest { request, options, .. } = request;
            let mut warnings = Warnings::default();
            let response = match &options.login {
                Some(login) => login.send(self.net, request, &mut warnings).await?,
                None => self.net.send(request).await?,
            };
            let classification = classify_response(Observation {
                status: response.status,
                headers: &response.headers,
                block_page: response.detect_block_page(),
                truncation: response.truncation.as_ref().map(ToString::to_string),
                attempted_challenge: false,
            });
            let (status, headers) = (Some(response.status), response.headers.clone());
            let document = Arc::new(match options.extract.mode {
                ExtractMode::RawSource => Document {
                    url: Some(response.url),
                    content_type: "application/octet-stream".into(),
                    body: Body::Bytes(response.body),
                },
                _ => response.into_document(),
            });
            Ok(FetchedPage { document, status, headers, classification, warnings }.into())
        })
    }
}
