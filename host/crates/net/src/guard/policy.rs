//! The guard's decisions, as pure functions of a target and its addresses.

use std::net::{IpAddr, SocketAddr};

use super::{AddressClass, HostPattern, NetRule, Target};
use crate::NetError;

/// How the operator widened or narrowed the default, which is public addresses only.
#[derive(Debug, Clone, Default)]
pub struct GuardPolicy {
    /// `--allow-net`.
    pub allow: Vec<NetRule>,
    /// `--allow-private`: everything but link-local and metadata addresses.
    pub allow_private: bool,
    /// `--block-host`. It wins over the others.
    pub block: Vec<HostPattern>,
}

impl GuardPolicy {
    /// Refuses a blocked host. This needs no lookup, so a blocked name never reaches DNS.
    pub(super) fn check_blocked(&self, target: &Target) -> Result<(), NetError> {
        self.refuse_if(target, |pattern| pattern.has_target(target))
    }

    pub(super) fn blocks_addresses(&self) -> bool {
        self.block.iter().any(HostPattern::is_address_range)
    }

    /// The addresses of `target` that may be connected to.
    pub(super) fn check_addresses(
        &self,
        target: &Target,
        addresses: &[IpAddr],
    ) -> Result<Vec<SocketAddr>, NetError> {
        self.refuse_if(target, |pattern| {
            addresses.iter().any(|&address| pattern.has_address(address, target.port))
        })?;
        let (allowed, refused): (Vec<IpAddr>, _) = addresses.iter().partition(|&&address| {
            self.opens(target, AddressClass::of(address))
                || self.allow.iter().any(|rule| rule.has_address(address, target.port))
        });
        // One refused answer taints a public name. A name that the operator let in keeps its allowed
        // answers: `localhost` works under `--allow-net 127.0.0.1`, though it is also `::1`.
        match refused.first() {
            Some(&address)
                if allowed.iter().all(|&other| AddressClass::of(other) == AddressClass::Public) =>
            {
                let class = AddressClass::of(address);
                let socket = SocketAddr::new(address, target.port);
                let rule = if class == AddressClass::LinkLocal {
                    socket.to_string()
                } else {
                    target.to_string()
                };
                let target = if target.name().is_some() {
                    format!("{target} ({address})")
                } else {
                    target.to_string()
                };
                Err(NetError::Guarded { target, class, rule })
            }
            _ => Ok(allowed
                .into_iter()
                .map(|address| SocketAddr::new(address, target.port))
                .collect()),
        }
    }

    /// Judges a name that only a proxy or a remote browser will resolve.
    pub(super) fn check_name(&self, target: &Target) -> Result<AddressClass, NetError> {
        let class = AddressClass::of_name(target.name().unwrap_or_default());
        if self.opens(target, class) || self.names(target) {
            return Ok(class);
        }
        Err(NetError::Guarded { target: target.to_string(), class, rule: target.to_string() })
    }

    /// Link-local needs a rule that gives the address: whoever owns a name can point it anywhere.
    fn opens(&self, target: &Target, class: AddressClass) -> bool {
        match class {
            AddressClass::Public => true,
            AddressClass::LinkLocal => false,
            _ => self.allow_private || self.names(target),
        }
    }

    fn names(&self, target: &Target) -> bool {
        self.allow.iter().any(|rule| rule.has_name(target))
    }

    fn refuse_if(
        &self,
        target: &Target,
        blocks: impl Fn(&HostPattern) -> bool,
    ) -> Result<(), NetError> {
        match self.block.iter().find(|pattern| blocks(pattern)) {
            Some(pattern) => Err(NetError::BlockedHost {
                target: target.to_string(),
                pattern: pattern.to_string(),
            }),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(rule: &str) -> GuardPolicy {
        GuardPolicy { allow: vec![rule.parse().unwrap()], ..GuardPolicy::default() }
    }

    fn target(url: &str) -> Target {
        Target::of(&url.parse().unwrap()).unwrap()
    }

    /// How many of `answers` pass, or the refusal.
    fn check(policy: &GuardPolicy, url: &str, answers: &str) -> Result<usize, String> {
        let answers: Vec<IpAddr> =
            answers.split(' ').map(|answer| answer.parse().unwrap()).collect();
        policy
            .check_addresses(&target(url), &answers)
            .map(|passed| passed.len())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn one_private_answer_refuses_a_public_name() {
        let policy = GuardPolicy::default();
        assert_eq!(check(&policy, "http://a.example", "1.1.1.1 2606:4700::1"), Ok(2));
        let refusal = check(&policy, "http://a.example", "1.1.1.1 10.0.0.1").unwrap_err();
        assert!(refusal.contains("--allow-net a.example:80 or --allow-private"), "{refusal}");
    }

    #[test]
    fn link_local_needs_its_address_in_a_rule() {
        for policy in
            [GuardPolicy { allow_private: true, ..GuardPolicy::default() }, allowing("a.example")]
        {
            assert_eq!(check(&policy, "http://a.example", "10.0.0.1"), Ok(1));
            let refusal = check(&policy, "http://a.example", "169.254.169.254").unwrap_err();
            assert!(refusal.ends_with("--allow-net 169.254.169.254:80"), "{refusal}");
        }
        assert_eq!(
            check(&allowing("169.254.169.254:80"), "http://a.example", "169.254.169.254"),
            Ok(1)
        );
    }

    #[test]
    fn a_rule_opens_only_what_it_states() {
        assert_eq!(check(&allowing("198.18.0.0/15"), "http://a.example", "198.19.0.7"), Ok(1));
        assert_eq!(check(&allowing("127.0.0.1:81"), "http://localhost:81", "127.0.0.1 ::1"), Ok(1));
        assert!(check(&allowing("127.0.0.1:81"), "http://localhost:82", "127.0.0.1 ::1").is_err());
        assert!(check(&allowing("a.example"), "http://b.a.example", "10.0.0.1").is_err());

        let typed = NetRule::for_url(&"http://wiki/page".parse().unwrap());
        let typed = GuardPolicy { allow: vec![typed], ..GuardPolicy::default() };
        assert_eq!(check(&typed, "https://wiki", "10.0.0.1"), Ok(1));
        assert!(check(&typed, "http://wiki:6379", "10.0.0.1").is_err());
    }

    #[test]
    fn a_blocked_address_is_blocked_under_any_name() {
        let policy =
            GuardPolicy { block: vec!["10.0.0.0/8".parse().unwrap()], ..allowing("a.example") };
        assert!(
            check(&policy, "http://a.example", "10.0.0.1")
                .unwrap_err()
                .contains("--block-host 10.0.0.0/8")
        );
    }

    #[test]
    fn unresolved_names_are_judged_by_form() {
        assert!(GuardPolicy::default().check_name(&target("http://a.example")).is_ok());
        assert!(GuardPolicy::default().check_name(&target("http://wiki.internal.")).is_err());
        assert!(allowing("wiki.internal").check_name(&target("http://wiki.internal.")).is_ok());
    }
}
