//! Downloads a plugin from a URL or an OCI registry, through the guard.

use std::fmt;
use std::time::Duration;

use futures_util::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::manifest::WASM_LAYER_MEDIA_TYPE;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use scrapehost_model::{Classify, Error, ErrorKind, Result};
use scrapehost_net::{CheckingOptions, NetRule, Request, parse_url, redact};
use scrapehost_runtime::MAX_FILE_BYTES;
use url::{Host, Url};

use crate::PluginHost;

/// `USER:PASSWORD` for a private registry. It is not a flag, which other users could see.
const LOGIN_VARIABLE: &str = "SCRAPEHOST_REGISTRY_LOGIN";

const TIMEOUT: Duration = Duration::from_secs(300);

/// A remote source of a plugin.
pub enum Remote {
    /// The file's URL.
    File(Url),
    /// An OCI artifact with one wasm layer, and its registry's address.
    Oci(Reference, Url),
}

#[derive(Debug, thiserror::Error)]
enum DownloadError {
    #[error("cannot download {0}: {1}")]
    Failed(String, String),
    #[error("{0} holds no wasm layer. Push the component with the media type application/wasm")]
    NoLayer(String),
    #[error("{0} is over the size limit of {limit} MB", limit = MAX_FILE_BYTES >> 20)]
    TooLarge(String),
}

impl Classify for DownloadError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Failed(..) => ErrorKind::Unavailable,
            Self::NoLayer(_) => ErrorKind::InvalidInput,
            Self::TooLarge(_) => ErrorKind::Limit,
        }
    }
}

impl Remote {
    /// Reads `oci://REGISTRY/NAME:TAG` or a URL. Anything without a scheme is not remote.
    pub fn parse(source: &str) -> Result<Option<Self>> {
        let Some(reference) = source.strip_prefix("oci://") else {
            return Ok(source
                .contains("://")
                .then(|| parse_url(source))
                .transpose()?
                .map(Self::File));
        };
        let reference: Reference = (reference.parse())
            .map_err(|cause| Error::invalid(format!("the OCI reference is not valid ({cause}). Write it like oci://registry.example/name:tag")))?;
        let mut url = parse_url(reference.resolve_registry())?;
        // As with Docker, only a registry on this machine may go without TLS.
        let is_local = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        };
        if is_local {
            url = parse_url(&format!("http://{}", reference.resolve_registry()))?;
        }
        Ok(Some(Self::Oci(reference, url)))
    }

    /// The guard's rule for the host that the user typed.
    pub fn to_net_rule(&self) -> NetRule {
        let (Self::File(url) | Self::Oci(_, url)) = self;
        NetRule::for_url(url)
    }

    /// The plugin's file.
    pub async fn download(&self, plugins: &PluginHost) -> Result<Vec<u8>> {
        let failed =
            |cause: &dyn ToString| DownloadError::Failed(self.to_string(), cause.to_string());
        let (reference, registry) = match self {
            Self::Oci(reference, registry) => (reference, registry),
            Self::File(url) => {
                let request = Request {
                    timeout: TIMEOUT,
                    max_body_bytes: Some(MAX_FILE_BYTES),
                    ..Request::api(url.clone())
                };
                let response = plugins.0.net.send(request).await?;
                return match (response.status, response.truncation) {
                    (200, None) => Ok(response.body),
                    (200, Some(truncation)) => Err(failed(&truncation).into()),
                    (status, _) => {
                        Err(failed(&format!("the site answered with status {status}")).into())
                    }
                };
            }
        };

        // The library follows redirects and token servers itself, so it goes through the checking proxy.
        let proxy = plugins.0.net.checking_proxy(CheckingOptions::default()).await?;
        let proxy_url = proxy.url().replace("socks5:", "socks5h:");
        let config = ClientConfig {
            protocol: if registry.scheme() == "http" {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            http_proxy: Some(proxy_url.clone()),
            https_proxy: Some(proxy_url),
            read_timeout: Some(TIMEOUT),
            connect_timeout: Some(Duration::from_secs(30)),
            ..ClientConfig::default()
        };
        let to_error = |cause: &dyn ToString| {
            proxy.failure(registry).map_or_else(|| failed(cause).into(), Error::from)
        };
        let client = Client::try_from(config).map_err(|cause| to_error(&cause))?;
        let (manifest, _) = client
            .pull_image_manifest(reference, &read_registry_auth())
            .await
            .map_err(|cause| to_error(&cause))?;
        let layer = (manifest.layers.iter())
            .find(|layer| {
                ["application/wasm", WASM_LAYER_MEDIA_TYPE].contains(&layer.media_type.as_str())
            })
            .ok_or_else(|| DownloadError::NoLayer(self.to_string()))?;

        // The stream ends in an error unless the bytes have the layer's digest.
        let mut chunks =
            client.pull_blob_stream(reference, layer).await.map_err(|cause| to_error(&cause))?;
        let mut wasm = Vec::new();
        while let Some(chunk) = chunks.try_next().await.map_err(|cause| to_error(&cause))? {
            wasm.extend_from_slice(&chunk);
            if wasm.len().max(usize::try_from(layer.size).unwrap_or(0)) > MAX_FILE_BYTES {
                return Err(DownloadError::TooLarge(self.to_string()).into());
            }
        }
        Ok(wasm)
    }
}

/// Without credentials, and without the query, where download links keep their tokens.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(url) => f.write_str(&redact(url)[..url::Position::AfterPath]),
            Self::Oci(reference, _) => write!(f, "oci://{reference}"),
        }
    }
}

fn read_registry_auth() -> RegistryAuth {
    let login = std::env::var(LOGIN_VARIABLE).unwrap_or_default();
    login.split_once(':').map_or(RegistryAuth::Anonymous, |(user, password)| {
        RegistryAuth::Basic(user.into(), password.into())
    })
}
