//! Gives a page files from the one folder that the operator set aside for it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, SetFileInputFilesParams};
use tokio::time::timeout;

use crate::error::{BrowserError, Result};
use crate::tab::Tab;
use crate::tab::element::Element;

const CHOOSER_TIME: Duration = Duration::from_secs(3);

/// The file that `name` means, if it is within `folder` once links and `..` are followed.
pub fn upload_path(folder: Option<&Path>, name: &str) -> Result<PathBuf, BrowserError> {
    let Some(folder) = folder else {
        let advice =
            "uploads are off; start Scrapehost with --upload-dir DIR, and put the file there";
        return Err(BrowserError::Denied(advice.into()));
    };
    let folder = folder.canonicalize().map_err(BrowserError::file(folder))?;
    // One answer for a file that is missing and one that is outside, so that neither is revealed.
    let path = folder.join(name).canonicalize().ok();
    path.filter(|path| path.starts_with(&folder) && path.is_file()).ok_or_else(|| {
        BrowserError::Denied(format!("there is no file {name:?} inside --upload-dir; put it there"))
    })
}

/// Gives `files` to `input`, or else to the chooser that the page has just opened.
pub async fn give(tab: &Tab, input: Option<&Element>, files: &[PathBuf]) -> Result<()> {
    if tab.scope.route.is_intercepted() {
        let cause =
            "a remote browser would read the path on its own machine, so uploads need a local one";
        return Err(BrowserError::Denied(cause.into()));
    }
    let mut command =
        SetFileInputFilesParams::new(files.iter().map(|path| path.display().to_string()).collect());
    let session = match input {
        Some(input) => {
            command.object_id = Some(input.world.control_handle(input.id).await?);
            input.world.session.clone()
        }
        None => {
            timeout(CHOOSER_TIME, tab.until(|state| state.file_chooser.is_some()))
                .await
                .unwrap_or(Ok(()))?;
            let none = "the click opened no file chooser; name the file input, or the button that asks for a file";
            let (session, chooser) =
                tab.state().file_chooser.clone().ok_or(BrowserError::NotFound(none.into()))?;
            if files.len() > 1 && chooser.mode != "selectMultiple" {
                return Err(BrowserError::Invalid("the page asks for one file only".into()));
            }
            command.backend_node_id = Some(BackendNodeId::new(chooser.backend_node_id));
            session
        }
    };
    match tab.attend(session.call(command)).await {
        Ok(_) | Err(BrowserError::DialogOpen { .. }) => Ok(()),
        Err(error) => Err(error),
    }
}
