//! A tool can be added to a running server, and removed from it.

use rmcp::ServiceExt;
use scrapehost::mcp::Server;
use scrapehost::tools::{Effect, JsonOutput, ToolEntry};
use scrapehost::{Home, Service, Settings};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

fn create_echo_tool(name: &str) -> ToolEntry {
    let schema = || json!({"type": "object", "properties": {"count": {"type": "integer"}}});
    ToolEntry::new(
        name,
        "Echoes its arguments.",
        Effect::ReadsHost,
        schema,
        async |arguments: Value, _| Ok(JsonOutput::from(arguments)),
    )
}

#[tokio::test]
async fn a_client_is_notified_when_the_tools_change() {
    let home = tempfile::tempdir().unwrap();
    let service = Service::new(Settings { home: Home::at(home.path()), ..Settings::default() });
    let (client_stream, server_stream) = tokio::io::duplex(1 << 20);
    let server = Server::new(service.clone());
    tokio::spawn(async move { server.serve(server_stream).await.unwrap().waiting().await });
    let (reader, mut writer) = tokio::io::split(client_stream);
    let mut lines = BufReader::new(reader).lines();
    let mut send = async |id: Option<u32>, method: &str, params: Value| {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        id.into_iter().for_each(|id| message["id"] = id.into());
        writer.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    };
    let mut receive =
        async || serde_json::from_str::<Value>(&lines.next_line().await.unwrap().unwrap()).unwrap();

    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    send(Some(1), "initialize", hello).await;
    assert_eq!(receive().await["result"]["capabilities"]["tools"]["listChanged"], true);
    send(None, "notifications/initialized", json!({})).await;
    send(Some(2), "ping", json!({})).await;
    receive().await;

    assert!(service.tools().register(create_echo_tool("get")).is_err());
    service.tools().register(create_echo_tool("echo")).unwrap();
    assert_eq!(receive().await["method"], "notifications/tools/list_changed");
    let call = json!({"name": "echo", "arguments": {"Count": "3", "extra": 1}});
    send(Some(3), "tools/call", call.clone()).await;
    let result = receive().await["result"]["structuredContent"].take();
    assert_eq!(
        (&result["count"], &result["warning_codes"]),
        (&json!(3), &json!(["unknown_parameter"]))
    );

    assert!(service.tools().unregister("echo"));
    assert_eq!(receive().await["method"], "notifications/tools/list_changed");
    send(Some(4), "tools/call", call).await;
    assert!(receive().await["error"].is_object());
}
