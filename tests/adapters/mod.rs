//! Site adapters: routing, and what a plugin can and cannot reach. What each built-in makes of a
//! site's replies is tested by the cases beside it.

mod grants;
mod npm;
mod paging;
mod routing;

use crate::support::{Host, Output, repository};

/// `host run URL`, answered from the exchanges of one of a plugin's cases.
fn replay(case: &str, url: &str) -> Output {
    let tape = repository(&format!("plugins/{}", case.replace('/', "/cases/")));
    Host::new().run(&["run", "--replay", tape.to_str().unwrap(), url])
}
