//! Answers DNS queries, giving each name a loopback address of its own.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, ResourceRecord, TYPE};

const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);
pub const PORT: u16 = 53;
pub const MAX_NAMES: usize = 4096;

/// Returns the reply, or `None` if `query` is not DNS or there is no room for its name.
pub fn answer(query: &[u8], names: &mut BTreeMap<String, IpAddr>) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let [question] = &query.questions[..] else {
        return None;
    };
    let name = question.qname.to_string();
    if names.len() >= MAX_NAMES && !names.contains_key(&name) {
        return None;
    }
    let next = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + names.len() as u32);
    let address = *names.entry(name).or_insert(next.into());
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    if let (QTYPE::TYPE(TYPE::A), IpAddr::V4(address)) = (question.qtype, address) {
        reply.answers.push(ResourceRecord::new(
            question.qname.clone(),
            CLASS::IN,
            300,
            RData::A(address.into()),
        ));
    }
    reply.questions.push(question.clone());
    reply.build_bytes_vec().ok()
}
