//! Which addresses and names are public, after IANA's special-purpose registries.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Who can be behind an address, from the most open to the most sensitive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddressClass {
    /// Anyone on the internet.
    Public,
    /// Nobody: documentation, benchmarking and multicast ranges. Fake-IP proxies hand these out.
    Reserved,
    /// A private network.
    Private,
    /// This machine.
    Loopback,
    /// The local link, and the metadata services of clouds.
    LinkLocal,
}

impl AddressClass {
    /// The class of an address, and of any IPv4 address that it embeds.
    pub fn of(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            // After link-local come the metadata services of Alibaba, Oracle and Azure.
            [169, 254, ..] | [100, 100, 100, 200] | [192, 0, 0, 192] | [168, 63, 129, 16] => {
                Self::LinkLocal
            }
            [127 | 0, ..] => Self::Loopback,
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Self::Private,
            [192, 0, 0 | 2, _]
            | [192, 88, 99, _]
            | [198, 18 | 19, ..]
            | [198, 51, 100, _]
            | [203, 0, 113, _] => Self::Reserved,
            [224..=255, ..] => Self::Reserved,
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let v4 = |high: u16, low: u16| {
            Self::of_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        };
        let segments = address.segments();
        let by_prefix = match segments {
            // Mapped, compatible and translated. `::` and `::1` fall into 0.0.0.0/8.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low] | [0, 0, 0, 0, 0xffff, 0, high, low] => {
                v4(high, low)
            }
            // NAT64, then NAT64 for local use.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] => v4(high, low),
            [0x64, 0xff9b, 1, .., high, low] => v4(high, low).max(Self::Private),
            // 6to4, then Teredo with its server and its inverted client.
            [0x2002, high, low, ..] => v4(high, low),
            [0x2001, 0, server_high, server_low, _, _, high, low] => {
                v4(server_high, server_low).max(v4(!high, !low))
            }
            // After link-local come the metadata services of AWS and Google.
            [0xfe80..=0xfebf, ..] | [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => {
                Self::LinkLocal
            }
            [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Self::Private,
            [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Self::Reserved,
            [0x2000..=0x3fff, ..] => Self::Public,
            _ => Self::Reserved,
        };
        match segments {
            // ISATAP, under any prefix.
            [.., 0 | 0x200, 0x5efe, high, low] => by_prefix.max(v4(high, low)),
            _ => by_prefix,
        }
    }

    /// The class of a name that cannot be resolved here, judged by its form alone.
    pub(super) fn of_name(name: &str) -> Self {
        match name.rsplit_once('.') {
            _ if matches!(name, "metadata" | "metadata.google.internal" | "metadata.goog") => {
                Self::LinkLocal
            }
            _ if is_under(name, "localhost") => Self::Loopback,
            None
            | Some((
                _,
                "local" | "localdomain" | "internal" | "intranet" | "lan" | "home" | "corp"
                | "arpa",
            )) => Self::Private,
            Some(_) => Self::Public,
        }
    }

    /// The flags that would let this class through.
    pub(crate) fn remedy(self, rule: &str) -> String {
        match self {
            Self::LinkLocal => format!("--allow-net {rule}"),
            _ => format!("--allow-net {rule} or --allow-private"),
        }
    }
}

impl fmt::Display for AddressClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Public => "public",
            Self::Reserved => "reserved",
            Self::Private => "private",
            Self::Loopback => "loopback",
            Self::LinkLocal => "link-local or cloud metadata",
        })
    }
}

/// Whether `name` is `domain` or one of its subdomains.
pub(super) fn is_under(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::AddressClass::{self, *};

    #[test]
    fn addresses_fall_into_their_classes() {
        for (class, addresses) in [
            (
                Public,
                "1.1.1.1 172.15.0.1 172.32.0.1 100.63.0.1 100.128.0.1 223.1.1.1 2606:4700::1 2001:4860::1",
            ),
            (Public, "::ffff:1.1.1.1 64:ff9b::101:101 2002:101:101::1"),
            (
                Loopback,
                "127.0.0.1 127.9.9.9 0.0.0.0 :: ::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::7f00:1",
            ),
            (
                Loopback,
                "2002:7f00:1:: 2001:0:101:101::80ff:fffe 2606:4700::5efe:7f00:1 ::ffff:0:7f00:1",
            ),
            (
                Private,
                "10.0.0.1 172.16.0.1 172.31.9.9 192.168.1.1 100.64.0.1 fc00::1 fd12::1 64:ff9b:1::101:101",
            ),
            (
                Reserved,
                "198.18.0.1 198.19.9.9 192.0.2.1 224.0.0.1 255.255.255.255 ff02::1 2001:db8::1 100::1",
            ),
            (
                LinkLocal,
                "169.254.169.254 100.100.100.200 fe80::1 fd00:ec2::254 ::ffff:169.254.0.1 2002:a9fe:1::",
            ),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(AddressClass::of(address.parse().unwrap()), class, "{address}");
            }
        }
    }

    #[test]
    fn names_are_judged_by_their_form() {
        let names = [
            "example.com",
            "notlocalhost.com",
            "a.localhost",
            "wiki",
            "db.internal",
            "metadata.google.internal",
        ];
        assert_eq!(
            names.map(AddressClass::of_name),
            [Public, Public, Loopback, Private, Private, LinkLocal]
        );
    }
}
