//! The newest release, by each ecosystem's own order of versions.

use semver::Prerelease;

use crate::package::Kind;
use crate::sources::Release;

/// A version, in a form that sorts. One package's versions all have the same variant.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Python(pep440_rs::Version),
    /// SemVer's order, with the one to four numbers that NuGet and many tags have.
    Numbered([u64; 4], Prerelease),
}

impl Rank {
    fn of(kind: Kind, version: &str) -> Option<Self> {
        match kind {
            Kind::Pypi => version.parse().ok().map(Self::Python),
            Kind::Npm | Kind::Crates => {
                let version = semver::Version::parse(version).ok()?;
                Some(Self::Numbered([version.major, version.minor, version.patch, 0], version.pre))
            }
            Kind::Nuget | Kind::Github => {
                let version = version.split('+').next()?;
                let (digits, label) = version.split_once('-').unwrap_or((version, ""));
                // A tag without a dot, such as `2024-05-01` or `41`, is a date or a build.
                if kind == Kind::Github && !digits.contains('.') {
                    return None;
                }
                let mut numbers = [0; 4];
                for (index, number) in digits.split('.').enumerate() {
                    *numbers.get_mut(index)? = number.parse().ok()?;
                }
                Some(Self::Numbered(numbers, label.to_lowercase().parse().ok()?))
            }
        }
    }

    fn is_prerelease(&self) -> bool {
        match self {
            Self::Python(version) => version.any_prerelease(),
            Self::Numbered(_, label) => !label.is_empty(),
        }
    }
}

/// The newest stable release, or the newest pre-release.
pub fn newest(kind: Kind, releases: &[Release], prerelease: bool) -> Option<&Release> {
    // A package that is deprecated as a whole still has a newest version.
    let all_withdrawn = releases.iter().all(|release| release.withdrawn);
    let ranked = (releases.iter().filter(|release| all_withdrawn || !release.withdrawn))
        .map(|release| (Rank::of(kind, &release.version), &release.published_at, release));
    let wanted = ranked.filter(|(rank, _, release)| {
        release.prerelease.unwrap_or(rank.as_ref().is_some_and(Rank::is_prerelease)) == prerelease
    });
    // A version that cannot be read sorts below all that can, and among its like by date.
    wanted.max_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1))).map(|(.., release)| release)
}
