//! Turns bytes into a document: picks the media type, and decodes it if it is text.

mod charset;
mod media_type;
mod meta;
mod sniff;

use scrapehost_model::{Body, Document};
use url::Url;

pub use self::media_type::by_extension;

/// Makes a document of a download, a file or stdin. `content_type` is the header as it came.
/// Valid UTF-8 is not copied.
pub fn decode(url: Option<Url>, content_type: Option<&str>, bytes: Vec<u8>) -> Document {
    let declared = content_type.map(media_type::Declared::parse);
    let content_type = media_type::select_media_type(declared.as_ref(), url.as_ref(), &bytes);
    let body = if media_type::is_text(&content_type) {
        Body::Text(charset::decode(bytes, &content_type, declared.as_ref(), url.as_ref()))
    } else {
        Body::Bytes(bytes)
    };
    Document { url, content_type, body }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251};

    use super::*;

    fn text(content_type: Option<&str>, bytes: &[u8]) -> String {
        match decode(None, content_type, bytes.to_vec()).body {
            Body::Text(text) => text,
            Body::Bytes(_) => panic!("not read as text"),
        }
    }

    #[test]
    fn the_type_comes_from_the_header_unless_the_bytes_disprove_it() {
        const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
        for (path, header, bytes, wanted) in [
            ("a", Some("Text/HTML; charset=utf-8"), &b"plain words"[..], "text/html"),
            ("a", Some("text/html;;charset"), b"x", "text/html"),
            ("a", Some("text/plain"), b"<html>source", "text/plain"),
            ("a", Some("application/octet-stream"), b"%PDF-1.7\n", "application/pdf"),
            ("a", Some("text/html"), b"\n%PDF-1.7\n", "application/pdf"),
            ("a", Some("text/html"), br#"{"a": "<b>"}"#, "application/json"),
            ("a", Some("text/html"), b"[1] A note", "text/html"),
            ("a", Some("text/html"), PNG, "image/png"),
            ("a", Some("text/html"), b"<p>a stray \0 byte", "text/html"),
            ("a.pdf", Some("application/pdf"), b"<!DOCTYPE html><p>Log in", "text/html"),
            ("a.pdf", None, b"<p>x</p>", "text/html"),
            ("a", None, b"\xef\xbb\xbf <!-- saved --><div>", "text/html"),
            ("a", None, b"\xff\xfe<\0p\0>\0", "text/html"),
            ("a", None, b"Hello <b>you</b>", "text/html"),
            ("a", None, b"BM is short, and 1 <2", "text/plain"),
            ("a", None, b"<?xml version='1.0'?><rss>", "application/rss+xml"),
            ("a", None, b"<?xml version='1.0'?><urlset>", "application/xml"),
            ("a", None, b"<?xml version='1.0'?><html>", "text/html"),
            ("a", None, b" [1, {\"a\": \"<b>x</b>\"}]", "application/json"),
            (
                "a",
                Some("text/xml"),
                b"<!-- <b> --><feed xmlns='http://www.w3.org/2005/Atom'>",
                "application/atom+xml",
            ),
            ("a", None, b"<3 tides", "text/plain"),
            ("a", None, b"[link](a)", "text/plain"),
            ("README.md", None, b"<p align=center>Logo</p>\n\n# Title", "text/markdown"),
            ("a", None, b"\0\x01\x02\x03", "application/octet-stream"),
        ] {
            let url = format!("https://a.example/{path}").parse().ok();
            assert_eq!(
                decode(url, header, bytes.to_vec()).content_type,
                wanted,
                "{}",
                bytes.escape_ascii()
            );
        }
    }

    #[test]
    fn a_mark_beats_the_header_and_the_header_beats_the_page() {
        assert_eq!(text(Some("text/html; charset=gbk"), "\u{feff}é".as_bytes()), "é");
        assert_eq!(
            text(Some("text/html; charset=\"latin1\""), b"<meta charset=utf-8>\xe9"),
            "<meta charset=utf-8>é"
        );
        assert_eq!(text(Some("text/html; charset=nonsense"), "é".as_bytes()), "é");
    }

    #[test]
    fn pages_and_feeds_declare_their_own_encoding() {
        let late = format!("<script>{}</script><meta charset=windows-1251>Я", " ".repeat(5000));
        for (encoding, page) in [
            (SHIFT_JIS, "<meta charset='Shift_JIS'><p>日本"),
            (
                GBK,
                "<!-- <meta charset=big5> --><meta http-equiv=content-type content='text/html;charset=gb2312'>中",
            ),
            (WINDOWS_1251, "<?xml version='1.0' encoding='windows-1251'?><rss>Я</rss>"),
            (WINDOWS_1251, "<script>document.write('<meta charset=cp1251>')</script>Я"),
            (WINDOWS_1251, &late),
        ] {
            assert_eq!(text(None, &encoding.encode(page).0), page);
        }
    }

    #[test]
    fn a_saved_copy_in_utf8_outranks_its_stale_declaration() {
        let page = "<meta charset=latin1>é";
        assert_eq!(text(None, page.as_bytes()), page);
        assert_eq!(text(Some("text/html"), page.as_bytes()), "<meta charset=latin1>Ã©");
    }

    #[test]
    fn undeclared_text_is_utf8_if_it_can_be() {
        assert_eq!(text(None, "<p>Привет".as_bytes()), "<p>Привет");
        assert_eq!(text(None, &"<p>Привет".as_bytes()[..14]), "<p>Приве\u{fffd}");
        assert_eq!(
            text(Some("text/plain"), "<meta charset=gbk>é".as_bytes()),
            "<meta charset=gbk>é"
        );
        let russian = "Прилив сменяется отливом примерно каждые шесть часов.";
        assert_eq!(text(None, &WINDOWS_1251.encode(russian).0), russian);
    }
}
