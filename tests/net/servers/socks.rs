//! A SOCKS4, SOCKS4a and SOCKS5 proxy that sends every connection to 127.0.0.1, whatever the host.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::{Outcome, RUNTIME, listen};
use crate::net::{PASSWORD, USERNAME};

type Client = BufReader<TcpStream>;

/// Over SOCKS5 it asks for the tests' username and password.
#[derive(Clone)]
pub struct Socks {
    pub port: u16,
    hosts: Arc<Mutex<Vec<String>>>,
}

impl Socks {
    pub fn start() -> Self {
        let (listener, port) = listen();
        let socks = Self { port, hosts: Arc::default() };
        let server = socks.clone();
        RUNTIME.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(server.clone().serve(BufReader::new(client)));
            }
        });
        socks
    }

    /// The hosts asked for since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.hosts.lock().unwrap())
    }

    async fn serve(self, mut client: Client) -> Outcome {
        let (asked, granted): (_, &[u8]) = match client.read_u8().await? {
            4 => (Some(version4(&mut client).await?), &[0, 0x5a, 0, 0, 0, 0, 0, 0]),
            _ => (version5(&mut client).await?, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]),
        };
        let (host, port) = asked.ok_or("not logged in")?;
        self.hosts.lock().unwrap().push(host);
        let mut site = TcpStream::connect(("127.0.0.1", port)).await?;
        client.write_all(granted).await?;
        tokio::io::copy_bidirectional(&mut client, &mut site).await?;
        Ok(())
    }
}

async fn version4(client: &mut Client) -> std::io::Result<(String, u16)> {
    let (_command, port, address) =
        (client.read_u8().await?, client.read_u16().await?, client.read_u32().await?);
    client.read_until(0, &mut Vec::new()).await?;
    if address > 255 {
        return Ok((Ipv4Addr::from(address).to_string(), port));
    }
    let mut name = Vec::new();
    client.read_until(0, &mut name).await?;
    Ok((String::from_utf8_lossy(&name).trim_end_matches('\0').into(), port))
}

async fn version5(client: &mut Client) -> std::io::Result<Option<(String, u16)>> {
    if !counted(client).await?.contains('\u{2}') {
        return client.write_all(&[5, 0xff]).await.map(|()| None);
    }
    client.write_all(&[5, 2]).await?;
    let (_version, username, password) =
        (client.read_u8().await?, counted(client).await?, counted(client).await?);
    let known = username == USERNAME && password == PASSWORD;
    client.write_all(&[1, u8::from(!known)]).await?;
    if !known {
        return Ok(None);
    }
    let host = match client.read_u32().await? & 0xff {
        1 => Ipv4Addr::from(client.read_u32().await?).to_string(),
        4 => Ipv6Addr::from(client.read_u128().await?).to_string(),
        _ => counted(client).await?,
    };
    Ok(Some((host, client.read_u16().await?)))
}

async fn counted(client: &mut Client) -> std::io::Result<String> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
