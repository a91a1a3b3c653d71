//! Finds HTTP requests in a stream, and words the one answer that they all get.

const MAX_HEADERS: usize = 128;
pub const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

#[derive(Debug, PartialEq)]
pub struct Request {
    pub method: String,
    pub target: String,
    pub head_length: usize,
    pub body: Vec<u8>,
    /// Of the whole request as sent.
    pub length: usize,
}

#[derive(Debug, PartialEq)]
pub enum Parsed {
    Complete(Request),
    Partial { awaits_continue: bool },
    NotHttp,
}

pub fn parse(stream: &[u8]) -> Parsed {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let head_length = match request.parse(stream) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(httparse::Status::Partial) => {
            return Parsed::Partial {
                awaits_continue: false,
            };
        }
        Err(_) => return Parsed::NotHttp,
    };
    let header = |name: &str| {
        let found = request
            .headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| {
            String::from_utf8_lossy(header.value)
                .trim()
                .to_ascii_lowercase()
        })
    };
    let rest = &stream[head_length..];
    let body = if header("transfer-encoding").is_some_and(|value| value.contains("chunked")) {
        unchunk(rest)
    } else {
        let length = header("content-length")
            .and_then(|value| value.parse().ok())
            .unwrap_or(0);
        rest.get(..length).map(|body| (body.to_vec(), length))
    };
    match body {
        Some((body, sent)) => Parsed::Complete(Request {
            method: request.method.unwrap_or_default().into(),
            target: request.path.unwrap_or_default().into(),
            head_length,
            body,
            length: head_length + sent,
        }),
        None => Parsed::Partial {
            awaits_continue: rest.is_empty() && header("expect").is_some(),
        },
    }
}

/// The body and the number of bytes that it took, once the last chunk has come.
fn unchunk(stream: &[u8]) -> Option<(Vec<u8>, usize)> {
    if !stream.windows(4).rev().any(|end| end == b"\r\n\r\n") {
        return None;
    }
    let (mut body, mut offset) = (Vec::new(), 0usize);
    loop {
        let httparse::Status::Complete((header, size)) =
            httparse::parse_chunk_size(stream.get(offset..)?).ok()?
        else {
            return None;
        };
        let (start, size) = (offset + header, usize::try_from(size).ok()?);
        let chunk = stream.get(start..start.checked_add(size)?.checked_add(2)?)?;
        offset = start + chunk.len();
        if size == 0 {
            return Some((body, offset));
        }
        body.extend_from_slice(&chunk[..size]);
    }
}

pub fn response(method: &str) -> &'static [u8] {
    const RESPONSE: &[u8] =
        b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}";
    if method == "HEAD" {
        &RESPONSE[..RESPONSE.len() - 2]
    } else {
        RESPONSE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunked_body_is_joined_and_no_prefix_of_it_is_complete() {
        let stream = b"POST /in HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nsec\r\n3\r\nret\r\n0\r\n\r\n";
        let Parsed::Complete(request) = parse(stream) else {
            panic!("not complete")
        };
        assert_eq!(
            (request.target.as_str(), &request.body[..], request.length),
            ("/in", &b"secret"[..], stream.len())
        );
        assert!(
            (0..stream.len()).all(|end| matches!(parse(&stream[..end]), Parsed::Partial { .. }))
        );
    }

    #[test]
    fn other_protocols_are_told_apart() {
        assert_eq!(parse(b"\x00\x01binary"), Parsed::NotHttp);
    }
}
