//! The set of tools that a server offers, which can change while it runs.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, LazyLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use scrapehost_model::{Error, ErrorKind, Result, Warnings, shorten, suggest_name};
use scrapehost_schema as schema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::pagination::{Budget, measure_json};
use crate::{Reply, ToolOutput};

/// The limit on the warnings about a call's arguments.
const MAX_ARGUMENT_WARNING_BYTES: usize = 1500;

/// A built-in tool, implemented by its arguments. Their doc comments are the schema's descriptions.
pub(crate) trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const EFFECT: Effect;

    /// The handles that the tool uses.
    type Context: Send + Sync + 'static;
    type Output: ToolOutput;

    /// Dropping the future cancels the call, so cleanup belongs in `Drop`.
    fn run(
        self,
        context: &Self::Context,
        call: &Call,
    ) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// A tool's side effects, from which its MCP annotations are derived.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Reads the host's own state.
    ReadsHost,
    /// Reads the web.
    ReadsWeb,
    /// Changes the host's sessions, or acts on a page.
    Acts,
    /// May change or delete anything that a site permits.
    Writes,
}

/// Receives the completed and the total number of work items. It must not block.
pub type Progress = Arc<dyn Fn(usize, usize) + Send + Sync>;

/// The identity and transport of a caller.
#[derive(Clone, Default)]
pub struct Caller {
    /// Sessions, cursors and profiles belong to one owner and are invisible to others. Empty for
    /// the local user.
    pub owner: Arc<str>,
    /// Whether the call came over the network, and not from stdio or the command line.
    pub remote: bool,
    /// Where to report progress, if the caller asked for it.
    pub progress: Option<Progress>,
}

/// One invocation of a tool.
#[derive(Clone)]
pub struct Call {
    /// Who made it.
    pub caller: Caller,
    pub(crate) tool_name: Arc<str>,
    /// The serialised size of the warnings about its arguments, which the reply will include.
    argument_warning_bytes: usize,
}

impl Call {
    pub(crate) fn new(tool_name: &str, caller: Caller) -> Self {
        Self { caller, tool_name: tool_name.into(), argument_warning_bytes: 0 }
    }

    /// Reports that `completed_count` of `total_count` work items are done.
    pub fn report_progress(&self, completed_count: usize, total_count: usize) {
        if let Some(report) = &self.caller.progress {
            report(completed_count, total_count);
        }
    }

    /// The reply's budget for the argument `max_chars`.
    pub(crate) fn create_budget(&self, max_chars: Option<usize>) -> Budget {
        Budget::new(max_chars).reserve_bytes(self.argument_warning_bytes)
    }
}

type Handler =
    Box<dyn Fn(Value, Call, Warnings) -> BoxFuture<'static, Result<Reply>> + Send + Sync>;

/// A tool with its argument and result types erased.
pub struct ToolEntry {
    /// Its name.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// Its side effects.
    pub effect: Effect,
    schema: LazyLock<Value, Box<dyn FnOnce() -> Value + Send>>,
    handler: Handler,
}

impl ToolEntry {
    /// A tool whose `handler` receives arguments that were coerced to the object schema from
    /// `build_schema`. The schema is built on first use.
    pub fn new<Output: ToolOutput, F: Future<Output = Result<Output>> + Send + 'static>(
        name: &str,
        description: &str,
        effect: Effect,
        build_schema: impl FnOnce() -> Value + Send + 'static,
        handler: impl Fn(Value, Call) -> F + Send + Sync + 'static,
    ) -> Self {
        let handler: Handler = Box::new(move |arguments, call, argument_warnings| {
            let running = handler(arguments, call);
            Box::pin(async move {
                let mut output = running.await?;
                output.warnings_mut().extend(argument_warnings);
                Ok(Reply::from_output(output))
            })
        });
        let schema = LazyLock::new(Box::new(build_schema) as Box<dyn FnOnce() -> Value + Send>);
        Self { name: name.into(), description: description.into(), effect, schema, handler }
    }

    pub(crate) fn builtin<T: Tool>(context: T::Context) -> Self {
        let context = Arc::new(context);
        Self::new(
            T::NAME,
            T::DESCRIPTION,
            T::EFFECT,
            schema::generate::<T>,
            move |arguments, call| {
                let context = context.clone();
                async move {
                    let tool: T = serde_json::from_value(arguments).map_err(|cause| {
                        Error::invalid(format!("the arguments are not valid: {cause}"))
                    })?;
                    tool.run(&context, &call).await
                }
            },
        )
    }

    /// The input schema as clients receive it.
    pub fn input_schema(&self) -> Map<String, Value> {
        schema::strip_extensions(&self.schema)
    }

    /// Runs the tool. Dropping the future cancels it.
    pub async fn call(&self, arguments: Map<String, Value>, caller: Caller) -> Result<Reply> {
        let mut warnings = Warnings::default();
        let arguments = schema::coerce(arguments.into(), &self.schema, "", &mut warnings)?;
        warnings.truncate(MAX_ARGUMENT_WARNING_BYTES);
        let call = Call {
            argument_warning_bytes: measure_json(&warnings),
            ..Call::new(&self.name, caller)
        };
        // Without this, a panic would leave the client waiting for a reply.
        let outcome =
            AssertUnwindSafe((self.handler)(arguments, call, warnings)).catch_unwind().await;
        outcome.unwrap_or_else(|_| {
            let name = &self.name;
            let message = format!("the host failed in {name}. This is a bug in Scrapehost, and its log has the details");
            Err(Error::new(ErrorKind::Other, message))
        })
    }
}

/// A shared, ordered set of tools. A running call keeps its tool even if that is unregistered.
#[derive(Clone, Default)]
pub struct ToolRegistry(watch::Sender<Vec<Arc<ToolEntry>>>);

impl ToolRegistry {
    /// Adds `entry`. A name that is already registered is an error, so no tool can be shadowed.
    pub fn register(&self, entry: ToolEntry) -> Result<()> {
        let name = entry.name.clone();
        let is_added = self.0.send_if_modified(|entries| {
            let is_new = entries.iter().all(|existing| existing.name != name);
            entries.extend(is_new.then(|| Arc::new(entry)));
            is_new
        });
        is_added
            .then_some(())
            .ok_or_else(|| Error::invalid(format!("a tool named {name:?} already exists")))
    }

    /// Removes the tool `name`, and returns whether there was one.
    pub fn unregister(&self, name: &str) -> bool {
        self.0.send_if_modified(|entries| {
            entries.extract_if(.., |entry| entry.name == name).count() > 0
        })
    }

    /// The current tools, in registration order.
    pub fn list(&self) -> Vec<Arc<ToolEntry>> {
        self.0.borrow().clone()
    }

    /// The tool `name`.
    pub fn get(&self, name: &str) -> Result<Arc<ToolEntry>> {
        let entries = self.0.borrow();
        entries.iter().find(|entry| entry.name == name).cloned().ok_or_else(|| {
            let name = shorten(name, 100);
            let suggestion = suggest_name(&name, entries.iter().map(|entry| entry.name.as_str()));
            Error::invalid(format!("there is no tool named {name:?}.{suggestion}"))
        })
    }

    /// A receiver that is notified after each change to the set.
    pub fn subscribe(&self) -> watch::Receiver<Vec<Arc<ToolEntry>>> {
        self.0.subscribe()
    }
}
