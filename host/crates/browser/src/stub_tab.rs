//! A tab whose every request gets an empty page, to run a script in an origin without the network.

use chromiumoxide::cdp::browser_protocol::browser::BrowserContextId;
use chromiumoxide::cdp::browser_protocol::{fetch, network, page, target};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

use crate::cdp::Session;
use crate::cdp::event::Event;
use crate::error::{BrowserError, Result};
use crate::tab::world::Evaluated;

pub(crate) struct StubTab {
    session: Session,
    navigations: mpsc::UnboundedReceiver<()>,
}

impl StubTab {
    /// `root` must not attach to new targets automatically yet.
    pub async fn open(
        root: &Session,
        browser_context_id: Option<BrowserContextId>,
    ) -> Result<Self> {
        let blank = target::CreateTargetParams {
            browser_context_id,
            ..target::CreateTargetParams::new("about:blank")
        };
        let attach = target::AttachToTargetParams {
            target_id: root.call(blank).await?.target_id,
            flatten: Some(true),
        };
        let session_id = root.call(attach).await?.session_id;
        let (sender, navigations) = mpsc::unbounded_channel();
        let session = root.child(session_id.as_ref(), move |tab: &Session, event| match event {
            Event::Paused(paused) => tab.send(fetch::FulfillRequestParams {
                response_headers: Some(vec![fetch::HeaderEntry::new("Content-Type", "text/html")]),
                body: Some(String::new().into()),
                ..fetch::FulfillRequestParams::new(paused.request_id, 200)
            }),
            Event::Navigated(_) => drop(sender.send(())),
            _ => {}
        });
        tokio::try_join!(
            session.call(page::EnableParams::default()),
            session.call(fetch::EnableParams::default()),
            session.call(network::EnableParams::default()),
            session.call(network::SetBypassServiceWorkerParams::new(true)),
        )?;
        Ok(Self { session, navigations })
    }

    /// The value of `expression` in an empty page at `url`.
    pub async fn evaluate_at<T: DeserializeOwned>(
        &mut self,
        url: &str,
        expression: &str,
    ) -> Result<T> {
        while self.navigations.try_recv().is_ok() {}
        self.session.send(page::NavigateParams::new(url));
        self.navigations.recv().await.ok_or(BrowserError::Exited)?;
        let evaluate = EvaluateParams {
            await_promise: Some(true),
            return_by_value: Some(true),
            ..EvaluateParams::new(expression)
        };
        self.session.call_as::<Evaluated<T>, _>(evaluate).await?.value()
    }
}
