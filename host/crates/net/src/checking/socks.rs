//! The server's half of a SOCKS5 handshake (RFC 1928), as far as Chromium uses it.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Host;

use crate::guard::{Target, parse_host};

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

/// Greets a client and reads where it wants to go.
pub(super) async fn accept(
    client: &mut (impl AsyncRead + AsyncWrite + Unpin),
) -> io::Result<Target> {
    let unsupported = || io::Error::from(io::ErrorKind::Unsupported);
    if client.read_u8().await? != VERSION
        || !read_counted(client).await?.contains(&NO_AUTHENTICATION)
    {
        return Err(unsupported());
    }
    client.write_all(&[VERSION, NO_AUTHENTICATION]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [VERSION, CONNECT, _, IPV4] => Host::Ipv4(client.read_u32().await?.into()),
        [VERSION, CONNECT, _, IPV6] => Host::Ipv6(client.read_u128().await?.into()),
        // Chromium sends addresses as names too.
        [VERSION, CONNECT, _, NAME] => {
            parse_host(&String::from_utf8_lossy(&read_counted(client).await?))
                .ok_or_else(unsupported)?
        }
        _ => return Err(unsupported()),
    };
    Ok(Target { host, port: client.read_u16().await? })
}

/// Tells the client whether it is connected.
pub(super) async fn answer(client: &mut TcpStream, connected: bool) -> io::Result<()> {
    client.write_all(&[VERSION, u8::from(!connected), 0, IPV4, 0, 0, 0, 0, 0, 0]).await
}

async fn read_counted(client: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In memory: nothing connects to the targets that these bytes happen to name.
    #[tokio::test]
    async fn a_mangled_handshake_gives_a_target_or_an_error() {
        let sound = b"\x05\x01\x00\x05\x01\x00\x03\x09a.example\x01\xBB";
        let read =
            async |bytes: &[u8]| accept(&mut tokio::io::join(bytes, tokio::io::sink())).await;
        assert_eq!(read(sound).await.unwrap().port, 443);

        let (mut random, mut refused) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..50_000 {
            let mut bytes = sound.to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                bytes[at] = if random.bool() { random.u8(..) } else { random.u8(..6) };
            }
            bytes.resize_with(random.usize(1..300), || random.u8(..));
            match read(&bytes).await {
                Ok(target) => assert!(bytes[0] == VERSION && !target.host.to_string().is_empty()),
                Err(_) => refused += 1,
            }
        }
        assert!((1..50_000).contains(&refused));
    }
}
