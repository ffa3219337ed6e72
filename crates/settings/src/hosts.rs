//! Lists of the machines from which something may be done.

use std::net::IpAddr;

use ironwool_hadoop_conf::{Error, Value};

use crate::kinds::Kind;

/// Machines, by address, range or name. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostList {
    all: bool,
    /// Each with the number of leading bits that count, in the form of IPv6.
    ranges: Vec<(u128, u32)>,
    names: Vec<String>,
}

impl HostList {
    /// Whether the list has this address, leaving aside its [`names`](Self::names).
    pub fn has_address(&self, address: IpAddr) -> bool {
        let is_within =
            |&(start, prefix): &(u128, u32)| (start ^ bits(address)).leading_zeros() >= prefix;
        self.all || self.ranges.iter().any(is_within)
    }

    /// The hosts that it gives by name, which are yet to be looked up.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

fn range(text: &str) -> Option<(u128, u32)> {
    let (address, prefix) = text.split_once('/').map_or((text, None), |(a, p)| (a, Some(p)));
    let address: IpAddr = address.parse().ok()?;
    let width: u32 = if address.is_ipv4() { 32 } else { 128 };
    let prefix = prefix.map_or(Some(width), |prefix| prefix.parse().ok())?;
    Some((bits(address), 128 - width.checked_sub(prefix)?))
}

#[derive(Clone, Copy)]
pub(crate) struct Hosts;

impl Kind for Hosts {
    type Output = HostList;
    const BLANK_IS_A_VALUE: bool = true;

    fn parse(&self, value: &Value) -> Result<HostList, Error> {
        let mut list = HostList { all: value.trimmed() == "*", ..HostList::default() };
        for entry in value.list().filter(|_| !list.all).collect::<Vec<_>>() {
            match range(entry) {
                Some(range) => list.ranges.push(range),
                None if entry.contains(['/', '*', ' ']) => {
                    let expected = "a host, an address or a range such as 10.0.0.0/8";
                    return Err(value.with_text(entry).is_not(expected));
                }
                None => list.names.push(entry.to_owned()),
            }
        }
        Ok(list)
    }

    fn describe(&self) -> String {
        "`*`, or hosts, addresses and ranges".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use ironwool_hadoop_conf::Origin;

    use super::*;

    fn list(text: &str) -> Result<HostList, Error> {
        Hosts.parse(&Value::new("hosts", text, Origin::Program))
    }

    #[test]
    fn a_list_has_its_addresses_and_all_within_its_ranges() {
        for (text, address, has) in [
            ("*", "192.0.2.1", true),
            ("", "192.0.2.1", false),
            ("192.0.2.1", "192.0.2.1", true),
            ("192.0.2.1", "::ffff:192.0.2.1", true),
            ("192.0.2.1", "192.0.2.0", false),
            ("gateway, 192.0.2.128/25", "192.0.2.255", true),
            ("192.0.2.128/25", "192.0.2.127", false),
            ("0.0.0.0/0", "2001:db8::1", false),
            ("2001:db8::/32", "2001:db8::1", true),
        ] {
            assert_eq!(list(text).unwrap().has_address(address.parse().unwrap()), has, "{text}");
        }
    }

    #[test]
    fn a_pattern_or_a_range_that_is_too_long_is_refused() {
        for text in ["192.0.2.*", "192.0.2.0/33", "one two", "gateway,*"] {
            assert!(list(text).is_err(), "{text}");
        }
    }
}
