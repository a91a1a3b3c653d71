//! An MCP server's lines, for our client and for the proxy, and a client's lines.

#![no_main]

use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use skillgate::lock::servers::ServerPin;
use skillgate::mcp::{Client, Generation, Lines, Message};
use skillgate::served::{Call, Proxy};

fuzz_target!(|bytes: &[u8]| {
    let lines = Lines::default().push(bytes).unwrap_or_default();
    let (mut client, _) = Client::open(Generation::Handshake);
    for step in lines.iter().map_while(|line| client.hear(line).ok()) {
        assert!(
            step.send
                .lines()
                .all(|it| Message::parse(it.as_bytes()).is_ok())
        );
    }
    let pin = ServerPin {
        offer: client.offer,
        ..ServerPin::default()
    };
    let mut judge = |call: Call| call.refusal;
    let mut proxy = Proxy::new(&pin, &mut judge, Duration::from_secs(1));
    for line in lines {
        let _ = proxy.hear_server(&line);
        proxy.hear_client(line);
    }
});
