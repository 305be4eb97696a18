//! A session or a profile as the source of a request's cookies and user agent.

use std::sync::Arc;

use http::HeaderValue;
use http::header::USER_AGENT;
use scrapehost_browser::{Context, LoadOptions, Loaded, Profile, ScreenshotOptions};
use scrapehost_model::{Error, Result, WarningCode, Warnings};
use scrapehost_net::{Cookie, CookieJar, Net, Request, Response, diff_cookies};
use tokio::sync::{Mutex, OnceCell};
use url::Url;

use crate::context::ProfileContext;
use crate::sessions::{Session, SessionGuard};
use crate::{Browsers, ContextSpec, FetchOptions, Pipeline};

/// The login of one call. Clones share it, and it keeps its session from expiring.
#[derive(Clone)]
pub struct Login(Arc<LoginInner>);

struct LoginInner {
    browsers: Browsers,
    source: LoginSource,
    /// A copy of the source's state for HTTP requests, discarded after each browser load.
    http_state: Mutex<Option<HttpState>>,
}

enum LoginSource {
    Session(SessionGuard),
    Profile { profile: Profile, context: OnceCell<Arc<ProfileContext>> },
}

#[derive(Clone)]
struct HttpState {
    jar: CookieJar,
    user_agent: Option<HeaderValue>,
}

/// The cookies that [`Login::copy_into`] put in a context.
pub struct CopiedCookies(Vec<Cookie>);

impl Pipeline {
    /// The login that `session_id` or `profile` names, if either is given. A profile that one of
    /// `owner`'s sessions has open resolves to that session.
    pub async fn resolve_login(
        &self,
        owner: &str,
        session_id: Option<&str>,
        profile_name: Option<&str>,
    ) -> Result<Option<Login>> {
        let source = match (session_id, profile_name.map(str::trim)) {
            (None, None) => return Ok(None),
            (Some(id), name) => {
                let session = self.sessions.get(owner, id)?;
                if name.is_some_and(|name| session.profile_name() != Some(name)) {
                    return Err(Error::invalid(
                        "`session_id` and `profile` name different logins; give only one of them",
                    ));
                }
                LoginSource::Session(session)
            }
            (None, Some(name)) => match self.sessions.find_by_profile(owner, name) {
                Some(session) => LoginSource::Session(session),
                None => {
                    let profile = Profile { owner: owner.into(), name: name.into() };
                    LoginSource::Profile { profile, context: OnceCell::new() }
                }
            },
        };
        let browsers = self.browsers.clone();
        let login = Login(Arc::new(LoginInner { browsers, source, http_state: Mutex::default() }));
        if login.session().is_none() {
            // A profile that does not exist fails the call here, before any request is sent.
            login.get_http_state().await?;
        }
        Ok(Some(login))
    }
}

impl Login {
    /// The session, unless the source is a closed profile.
    pub fn session(&self) -> Option<&Session> {
        match &self.0.source {
            LoginSource::Session(session) => Some(session),
            LoginSource::Profile { .. } => None,
        }
    }

    /// Adds the session's proxy, headers and credentials to a call's own `options`.
    pub fn apply_settings(&self, options: &mut FetchOptions) -> Result<()> {
        let Some(Session { config, .. }) = self.session() else { return Ok(()) };
        let context = &config.spec.context;
        if options.proxy.is_some() && options.proxy != context.proxy {
            return Err(Error::invalid(
                "a session's proxy is fixed; give `proxy` to open_session, or leave out `session_id`",
            ));
        }
        options.proxy.clone_from(&context.proxy);
        options.auth = options.auth.take().or_else(|| context.http_credentials.clone());
        options.skips_tls_verification |= context.ignore_certificate_errors;
        let call_headers =
            std::mem::replace(&mut options.headers, config.load_options.rules.headers.clone());
        options.headers.extend(call_headers);
        Ok(())
    }

    /// Sends `request` with the login's cookies and user agent, and stores the cookies it receives.
    pub(crate) async fn send(
        &self,
        net: &Net,
        mut request: Request,
        warnings: &mut Warnings,
    ) -> Result<Response> {
        let HttpState { jar, user_agent } = self.get_http_state().await?;
        if let Some(user_agent) = user_agent {
            request.headers.entry(USER_AGENT).or_insert(user_agent);
        }
        request.jar = Some(jar.clone());
        // A signed-in user does not arrive from a search engine, and CSRF checks reject that referer.
        request.stealthy_headers = false;
        let response = net.send(request).await;
        self.store_cookies(&jar.take_changes(), warnings).await;
        Ok(response?)
    }

    /// Loads `url` in the login's own context, so that the page also sees its storage.
    pub(crate) async fn load(
        &self,
        spec: &ContextSpec,
        url: &Url,
        options: &LoadOptions,
        screenshot: Option<ScreenshotOptions>,
    ) -> Result<Loaded> {
        let (context, _shared_lock) = match &self.0.source {
            LoginSource::Session(session) => {
                (session.context(), Some(session.operation_lock.read().await))
            }
            LoginSource::Profile { profile, context } => {
                let open = || self.0.browsers.share_profile_context(profile, spec);
                (context.get_or_try_init(open).await?.context(), None)
            }
        };
        context.set_cookies(spec.cookies.clone()).await?;
        let loaded = context.load(url, options, screenshot).await;
        *self.0.http_state.lock().await = None;
        Ok(loaded?)
    }

    /// Creates a context from `spec` that has a copy of the login's cookies and its user agent.
    pub async fn copy_into(&self, mut spec: ContextSpec) -> Result<(Context, CopiedCookies)> {
        let state = self.read_source().await?;
        if let Some(Session { config, .. }) = self.session() {
            let (own, inherited) = (&mut spec.context, &config.spec.context);
            own.proxy.clone_from(&inherited.proxy);
            own.http_credentials.clone_from(&inherited.http_credentials);
            own.ignore_certificate_errors = inherited.ignore_certificate_errors;
            spec.launch.remote.clone_from(&config.spec.launch.remote);
        }
        spec.context.user_agent = spec.context.user_agent.or(state.user_agent);
        let context = self.0.browsers.open_context(&spec).await?;
        context.update_cookies(&state.cookies).await?;
        Ok((context, CopiedCookies(state.cookies)))
    }

    /// Stores the cookies that changed in a context from [`Self::copy_into`].
    pub async fn merge_from(
        &self,
        context: &Context,
        copied: &CopiedCookies,
        warnings: &mut Warnings,
    ) {
        match context.get_login().await {
            Ok(state) => {
                self.store_cookies(&diff_cookies(&copied.0, &state.cookies), warnings).await
            }
            Err(error) => warn_not_saved(&error.into(), warnings),
        }
    }

    async fn get_http_state(&self) -> Result<HttpState> {
        let mut cached = self.0.http_state.lock().await;
        if let Some(state) = &*cached {
            return Ok(state.clone());
        }
        let source = self.read_source().await?;
        let state = HttpState {
            jar: CookieJar::from_cookies(source.cookies),
            user_agent: source.user_agent.and_then(|user_agent| user_agent.parse().ok()),
        };
        Ok(cached.insert(state).clone())
    }

    async fn read_source(&self) -> Result<scrapehost_browser::Login> {
        Ok(match &self.0.source {
            LoginSource::Session(session) => session.context().get_login().await?,
            LoginSource::Profile { profile, .. } => {
                self.0.browsers.engine().read_profile(profile).await?
            }
        })
    }

    /// The response has been received by now, so a failure is a warning.
    async fn store_cookies(&self, changes: &[Cookie], warnings: &mut Warnings) {
        let stored = match &self.0.source {
            LoginSource::Session(session) => session.context().update_cookies(changes).await,
            LoginSource::Profile { profile, .. } => {
                self.0.browsers.engine().update_profile(profile, changes).await
            }
        };
        if let Err(error) = stored {
            warn_not_saved(&error.into(), warnings);
        }
    }
}

fn warn_not_saved(error: &Error, warnings: &mut Warnings) {
    let message = format!("The cookies that the site set were not stored in the login: {error}.");
    warnings.push(WarningCode::LoginNotSaved, message);
}
