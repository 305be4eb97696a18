//! Which user is at the other end of a loopback TCP connection.

use std::io;
use std::net::SocketAddrV4;

/// Whether the socket at `peer`, connected to `local`, belongs to this process's user.
///
/// Only Linux tells. Elsewhere the result is `true`.
pub fn is_peer_same_user(local: SocketAddrV4, peer: SocketAddrV4) -> io::Result<bool> {
    #[cfg(target_os = "linux")]
    {
        // Sandboxes such as gVisor have no sock_diag, and reading /proc takes milliseconds.
        let uid = linux::query_sock_diag(local, peer).or_else(|_| linux::read_proc(local, peer))?;
        Ok(uid == Some(rustix::process::geteuid().as_raw()))
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = (local, peer);
        Ok(true)
    }
}

/// Both functions give `None` unless the socket is established: a closed one reports uid 0.
#[cfg(target_os = "linux")]
mod linux {
    use std::fs::{self, File};
    use std::io::{self, Read, Write};
    use std::net::SocketAddrV4;
    use std::os::fd::FromRawFd;

    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const TCP_ESTABLISHED: u8 = 1;
    /// Sizes and offsets in `nlmsghdr` followed by `inet_diag_req_v2` or `inet_diag_msg`.
    const REQUEST_BYTES: u32 = 72;
    const TYPE_OFFSET: usize = 4;
    const STATE_OFFSET: usize = 17;
    const UID_OFFSET: usize = 80;

    /// Looks up one socket as sock_diag(7) describes.
    #[allow(unsafe_code)]
    pub fn query_sock_diag(local: SocketAddrV4, peer: SocketAddrV4) -> io::Result<Option<u32>> {
        let socket_type = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
        // SAFETY: `socket` takes no pointers.
        let descriptor =
            unsafe { libc::socket(libc::AF_NETLINK, socket_type, libc::NETLINK_SOCK_DIAG) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is open, and nothing else owns it.
        let mut socket = unsafe { File::from_raw_fd(descriptor) };
        let request: [&[u8]; 14] = [
            &REQUEST_BYTES.to_ne_bytes(),
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
            &[0; 8], // Sequence number and port id.
            &[libc::AF_INET as u8, libc::IPPROTO_TCP as u8, 0, 0],
            &u32::MAX.to_ne_bytes(), // Any state.
            &peer.port().to_be_bytes(),
            &local.port().to_be_bytes(),
            &peer.ip().octets(),
            &[0; 12],
            &local.ip().octets(),
            &[0; 12],
            &[0; 4],    // Any interface.
            &[0xFF; 8], // INET_DIAG_NOCOOKIE.
        ];
        socket.write_all(&request.concat())?;
        // The kernel has queued its response by the time that the write returns.
        let mut response = [0; 1024];
        let length = socket.read(&mut response)?;
        if length < UID_OFFSET + 4
            || !response[TYPE_OFFSET..].starts_with(&SOCK_DIAG_BY_FAMILY.to_ne_bytes())
        {
            return Err(io::ErrorKind::NotFound.into());
        }
        let uid = response[UID_OFFSET..].first_chunk().copied().map(u32::from_ne_bytes);
        Ok(uid.filter(|_| response[STATE_OFFSET] == TCP_ESTABLISHED))
    }

    pub fn read_proc(local: SocketAddrV4, peer: SocketAddrV4) -> io::Result<Option<u32>> {
        let [local, peer] = [local, peer].map(|address| {
            format!("{:08X}:{:04X}", u32::from_ne_bytes(address.ip().octets()), address.port())
        });
        let expected_columns = format!(" {peer} {local} {TCP_ESTABLISHED:02X} ");
        let table = fs::read_to_string("/proc/net/tcp")?;
        let row = table.lines().find(|row| row.contains(&expected_columns));
        Ok(row.and_then(|row| row.split_whitespace().nth(7)?.parse().ok()))
    }

    #[test]
    fn both_sources_give_the_uid_of_an_established_socket_only() {
        use std::net::{Ipv4Addr, TcpListener, TcpStream};

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let [local, peer] = [listener.local_addr(), client.local_addr()]
            .map(|address| SocketAddrV4::new(Ipv4Addr::LOCALHOST, address.unwrap().port()));
        let own_uid = rustix::process::geteuid().as_raw();
        assert_eq!(query_sock_diag(local, peer).unwrap(), Some(own_uid));
        assert_eq!(read_proc(local, peer).unwrap(), Some(own_uid));

        drop(client);
        assert_eq!(query_sock_diag(local, peer).unwrap(), None);
        assert_eq!(read_proc(local, peer).unwrap(), None);
    }
}
