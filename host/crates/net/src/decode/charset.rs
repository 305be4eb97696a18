//! Decodes text in the HTML standard's order: byte order mark, header, the document's own
//! declaration, and last a guess. Each step is a library's.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;
use url::Url;

use super::media_type::Declared;
use super::meta::{self, PRESCAN_BYTES};

/// Browsers also obey a late `<meta>`. It is looked for only in what cannot be UTF-8.
const LATE_DECLARATION_BYTES: usize = 32 << 10;
/// How much is shown to the detector, from the first byte that is not ASCII.
const SAMPLE_BYTES: usize = 64 << 10;

pub(super) fn decode(
    bytes: Vec<u8>,
    media_type: &str,
    header: Option<&Declared>,
    url: Option<&Url>,
) -> String {
    let checked = String::from_utf8(bytes);
    let (bytes, reach) = match &checked {
        Ok(text) => (text.as_bytes(), PRESCAN_BYTES),
        Err(invalid) => (invalid.as_bytes(), LATE_DECLARATION_BYTES),
    };
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    // Tools that save a page write UTF-8, and leave its old declaration in place.
    let resaved = header.is_none() && checked.is_ok() && !bytes.is_ascii();
    let encoding = marked
        .or(header.and_then(|header| header.charset))
        .or(resaved.then_some(UTF_8))
        .or_else(|| declared(&bytes[..bytes.len().min(reach)], media_type))
        .unwrap_or_else(|| if checked.is_ok() { UTF_8 } else { guess(bytes, url) });
    match checked {
        Ok(text) if encoding == UTF_8 && marked.is_none() => text,
        Ok(text) => encoding.decode(text.as_bytes()).0.into_owned(),
        Err(invalid) => encoding.decode(invalid.as_bytes()).0.into_owned(),
    }
}

fn declared(head: &[u8], media_type: &str) -> Option<&'static Encoding> {
    let (html, xml) = (media_type.contains("html"), media_type.ends_with("xml"));
    let head = (html || xml).then(|| String::from_utf8_lossy(head))?;
    let found =
        html.then(|| meta::find_encoding(&head)).flatten().or_else(|| xml_declaration(&head))?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Some(match found {
        _ if found == encoding_rs::UTF_16BE || found == encoding_rs::UTF_16LE => UTF_8,
        _ if found == encoding_rs::X_USER_DEFINED => encoding_rs::WINDOWS_1252,
        _ => found,
    })
}

fn xml_declaration(head: &str) -> Option<&'static Encoding> {
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_str(head.trim_start()).read_event()
    else {
        return None;
    };
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())
}

fn guess(bytes: &[u8], url: Option<&Url>) -> &'static Encoding {
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Never "the last" bytes: a download cut inside a character is still UTF-8.
    detector.feed(&bytes[..end], false);
    let country = url.and_then(Url::domain).and_then(|name| name.rsplit('.').next());
    let country = country.filter(|label| label.bytes().all(|byte| byte.is_ascii_lowercase()));
    detector.guess(country.map(str::as_bytes), Utf8Detection::Allow)
}
