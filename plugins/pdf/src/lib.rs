//! The text of a PDF, page by page.

mod columns;
mod layout;
mod lines;

use std::ops::RangeInclusive;

use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::{DecryptionError, LoadPdfError, Pdf};
use scrapehost_html::{Draft, Format};
use scrapehost_sdk::{
    Body, Document, Error, ErrorKind, Extraction, Extractor, Result, export_extractor,
};
use serde::Deserialize;

use crate::lines::PageText;

#[derive(Deserialize)]
struct Options {
    format: Format,
    pages: Option<String>,
    password: Option<String>,
}

struct PdfText;

impl Extractor for PdfText {
    type Options = Options;

    fn extract(document: Document, options: Options) -> Result<Extraction> {
        let bytes = match document.body {
            Body::Bytes(bytes) => bytes,
            Body::Text(text) => text.into_bytes(),
        };
        let pdf = open(bytes, options.password.as_deref())?;
        let count = pdf.pages().len();
        let wanted = page_ranges(options.pages.as_deref().unwrap_or("1-"), count)?;
        let cache = InterpreterCache::new();
        let numbered = (1..)
            .zip(pdf.pages().iter())
            .filter(|it| wanted.iter().any(|range| range.contains(&it.0)));
        let pages: Vec<(usize, PageText)> =
            numbered.map(|(number, page)| (number, PageText::read(page, &cache))).collect();
        if pages.iter().all(|it| it.1.lines.is_empty()) {
            return Err(no_text(&pages));
        }

        let body_size = layout::body_size(pages.iter().flat_map(|it| &it.1.lines));
        let write = |(number, page): &(usize, PageText)| {
            let mut draft = Draft::default();
            let note = if page.is_scan() { " (an image with no text layer)" } else { "" };
            draft.element("p", &format!("--- Page {number} of {count}{note} ---"));
            layout::compose(&page.lines, body_size, &mut draft);
            draft.write(options.format, None)
        };
        let content = pages.iter().map(write).collect::<Vec<_>>().join("\n\n");
        let mut extraction = Extraction::new(options.format.media_type(), vec![content])
            .with_metadata("pages", count);
        extraction.warnings.extend(warning(
            &pages,
            PageText::is_scan,
            "are scanned images or pictures with no text layer, which need OCR",
        ));
        extraction.warnings.extend(warning(
            &pages,
            PageText::is_garbled,
            "use fonts that do not say which characters they draw, so text is missing",
        ));
        let metadata = pdf.metadata();
        for (name, value) in [("title", &metadata.title), ("author", &metadata.author)] {
            let text = value.as_deref().map(text_string).filter(|it| !it.is_empty());
            extraction.metadata.extend(text.map(|it| (name.to_owned(), it.into())));
        }
        Ok(extraction)
    }
}

fn open(bytes: Vec<u8>, password: Option<&str>) -> Result<Pdf> {
    Pdf::new_with_password(bytes, password.unwrap_or_default()).map_err(|cause| match cause {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
            let problem =
                if password.is_some() { "the password is wrong" } else { "needs a password" };
            Error::new(ErrorKind::Denied, format!("the PDF is encrypted, and {problem}"))
                .with_hint("give it in the plugin's option `password`")
        }
        LoadPdfError::Decryption(cause) => Error::unsupported(format!(
            "the PDF is encrypted in a way that cannot be read: {cause}"
        )),
        LoadPdfError::Invalid => {
            Error::unsupported("the document is not a PDF, or is damaged or cut short")
                .with_hint("download it again")
        }
    })
}

fn page_ranges(text: &str, count: usize) -> Result<Vec<RangeInclusive<usize>>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let last = if last.trim().is_empty() { count } else { last.trim().parse().ok()? };
        Some(first.trim().parse().ok()?..=last.min(count))
            .filter(|it| !it.is_empty() && *it.start() > 0)
    };
    if count == 0 {
        return Err(Error::unsupported("the PDF has no pages, or is damaged or cut short"));
    }
    text.split(',').map(range).collect::<Option<_>>().ok_or_else(|| {
        Error::invalid_input(format!("`{text}` is not a choice among pages 1 to {count}"))
            .with_hint("write pages such as 1-5,9,20-")
    })
}

fn no_text(pages: &[(usize, PageText)]) -> Error {
    let reason = if pages.iter().any(|it| it.1.is_garbled()) {
        "the PDF's fonts do not say which characters they draw"
    } else if pages.iter().any(|it| it.1.is_scan()) {
        "the PDF is scanned: its pages are images with no text layer"
    } else {
        "the PDF has no text: its pages are blank or only drawn"
    };
    Error::unsupported(reason).with_hint("read it with an OCR tool")
}

fn warning(
    pages: &[(usize, PageText)],
    applies: fn(&PageText) -> bool,
    problem: &str,
) -> Option<String> {
    const LISTED: usize = 10;
    let numbers: Vec<String> =
        pages.iter().filter(|it| applies(&it.1)).map(|it| it.0.to_string()).collect();
    let more = if numbers.len() > LISTED {
        format!(" and {} more", numbers.len() - LISTED)
    } else {
        String::new()
    };
    (!numbers.is_empty()).then(|| {
        format!("some pages {problem}: {}{more}", numbers[..numbers.len().min(LISTED)].join(", "))
    })
}

/// A PDF text string is UTF-16 or UTF-8 after a byte order mark, and otherwise close to Latin-1.
fn text_string(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xfe, 0xff, rest @ ..] => String::from_utf16_lossy(
            &rest.as_chunks().0.iter().map(|&it| u16::from_be_bytes(it)).collect::<Vec<_>>(),
        ),
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        _ => bytes.iter().map(|&it| char::from(it)).collect(),
    };
    text.replace(char::is_control, " ").trim().to_owned()
}

export_extractor!(PdfText);
