//! The browsers that a request can pass as, by the names that curl-impersonate made common.

use std::str::FromStr;

use primp::{Impersonate, ImpersonateOS};

use crate::NetError;

/// Versions count in tenths, so that Safari 18.5 is 185 and Chrome 152 is 1520.
type Versions = &'static [(u32, Impersonate)];

/// Chrome 153 is left out: primp orders its headers in a way that the real browser does not.
const CHROME: Versions = &[
    (1440, Impersonate::ChromeV144),
    (1450, Impersonate::ChromeV145),
    (1460, Impersonate::ChromeV146),
    (1470, Impersonate::ChromeV147),
    (1480, Impersonate::ChromeV148),
    (1490, Impersonate::ChromeV149),
    (1500, Impersonate::ChromeV150),
    (1510, Impersonate::ChromeV151),
    (1520, Impersonate::ChromeV152),
];
const EDGE: Versions =
    &[(1440, Impersonate::EdgeV144), (1480, Impersonate::EdgeV148), (1520, Impersonate::EdgeV152)];
const FIREFOX: Versions = &[
    (1400, Impersonate::FirefoxV140),
    (1460, Impersonate::FirefoxV146),
    (1470, Impersonate::FirefoxV147),
    (1480, Impersonate::FirefoxV148),
    (1490, Impersonate::FirefoxV149),
    (1500, Impersonate::FirefoxV150),
    (1510, Impersonate::FirefoxV151),
];
const SAFARI: Versions = &[
    (185, Impersonate::SafariV18_5),
    (260, Impersonate::SafariV26),
    (263, Impersonate::SafariV26_3),
    (264, Impersonate::SafariV26_4),
];
/// Tor Browser is built on Firefox's extended-support release.
const TOR: Versions = &[(1400, Impersonate::FirefoxV140)];

/// A browser's TLS handshake, HTTP/2 settings and headers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Profile {
    pub(super) browser: Impersonate,
    pub(super) system: ImpersonateOS,
    substitution: Option<String>,
}

impl Profile {
    /// A warning, if the profile that was asked for is not available and the nearest stands in.
    pub fn substitution(&self) -> Option<String> {
        self.substitution.clone()
    }
}

impl std::hash::Hash for Profile {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.browser as u8, self.system as u8).hash(state);
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            browser: Impersonate::ChromeV152,
            system: ImpersonateOS::Windows,
            substitution: None,
        }
    }
}

impl FromStr for Profile {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        let name = text.trim().to_ascii_lowercase();
        parse(&name).ok_or_else(|| {
            NetError::Invalid(format!(
                "{name:?} is not a browser to impersonate; use chrome, edge, firefox, safari or tor, \
                 with a version or system if you like, as in chrome152, chrome_android or safari_ios"
            ))
        })
    }
}

fn parse(name: &str) -> Option<Profile> {
    let (family, rest) =
        name.split_at(name.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(name.len()));
    let (versions, stand_in, mut system) = match family {
        "chrome" => (CHROME, family, ImpersonateOS::Windows),
        "edge" => (EDGE, family, ImpersonateOS::Windows),
        "firefox" => (FIREFOX, family, ImpersonateOS::Windows),
        "safari" => (SAFARI, family, ImpersonateOS::MacOS),
        "tor" => (TOR, "firefox", ImpersonateOS::Windows),
        _ => return None,
    };
    let mut digits = String::new();
    let mut exact = stand_in == family;
    for part in rest.split(['_', '.']).filter(|part| !part.is_empty()) {
        match part {
            "android" if family != "safari" => system = ImpersonateOS::Android,
            "ios" if family == "safari" => system = ImpersonateOS::IOS,
            "macos" => system = ImpersonateOS::MacOS,
            "beta" => exact = false,
            // As in `chrome133a`, a variant of one version.
            _ => digits.push_str(part.strip_suffix('a').unwrap_or(part)),
        }
    }
    let wanted = match (family, digits.as_str()) {
        (_, "") => versions.last()?.0,
        // `safari2601` is 26.0.1, and `safari26` is 26.0.
        ("safari", _) => {
            exact &= digits.len() <= 3;
            format!("{digits:0<3}").get(..3)?.parse().ok()?
        }
        _ => u32::from(digits.parse::<u16>().ok()?) * 10,
    };
    let &(version, browser) =
        versions.iter().min_by_key(|(version, _)| version.abs_diff(wanted))?;
    let substitution = (!exact || version != wanted).then(|| {
        format!(
            "{name} is not available to impersonate, so {stand_in} {} was used",
            f64::from(version) / 10.0
        )
    });
    Some(Profile { browser, system, substitution })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_map_to_the_nearest_profile_and_say_when_it_differs() {
        use Impersonate::*;
        use ImpersonateOS::{Android, IOS, MacOS, Windows};
        for (name, browser, system, exact) in [
            ("Chrome", ChromeV152, Windows, true),
            ("chrome151_macos", ChromeV151, MacOS, true),
            ("chrome133a", ChromeV144, Windows, false),
            ("chrome154", ChromeV152, Windows, false),
            ("chrome99_android", ChromeV144, Android, false),
            ("edge101", EdgeV144, Windows, false),
            ("firefox147", FirefoxV147, Windows, true),
            ("safari26_0_ios", SafariV26, IOS, true),
            ("safari2601", SafariV26, MacOS, false),
            ("safari15_3", SafariV18_5, MacOS, false),
            ("safari_ios_beta", SafariV26_4, IOS, false),
            ("tor", FirefoxV140, Windows, false),
        ] {
            let profile: Profile = name.parse().unwrap();
            assert_eq!(
                (profile.browser, profile.system, profile.substitution().is_none()),
                (browser, system, exact)
            );
        }
        assert_eq!("chrome".parse::<Profile>().unwrap(), Profile::default());
        for name in ["", "netscape", "chrome_toaster", "chrome99999999999", "safari_é"] {
            assert!(name.parse::<Profile>().is_err(), "{name}");
        }
    }
}
