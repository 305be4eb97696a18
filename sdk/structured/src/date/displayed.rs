//! The publication date among the dates that a page displays.

use scrapehost_html::{Html, Node, Tag, View};
use time::Date;

use super::parse::{find_dates, parse_declared_date};
use crate::locale::Locale;
use crate::text::{
    contains_phrase, find_common_ancestor, normalize_words, phrases, read_name_words, take_prefix,
    take_suffix, walk_up,
};

/// A longer text node is prose, in which only a leading dateline is read.
const MAX_BYLINE_BYTES: usize = 160;
const DATELINE_BYTES: usize = 50;
const LABEL_BYTES: usize = 36;
/// How far from the headline a byline may be, in bytes of text.
const MAX_DISTANCE_AFTER: usize = 700;
const MAX_DISTANCE_BEFORE: usize = 150;
const NODES_BEFORE_HEADLINE: usize = 80;
/// Limits on the search, which bound its cost on very long pages.
const MAX_NODE_COUNT: usize = 6000;
const MAX_CANDIDATE_COUNT: usize = 24;
const MAX_ANCESTOR_COUNT: usize = 12;
/// A date that is split over elements is read from a subtree of at most this many nodes.
const MAX_DATE_NODES: usize = 16;

phrases! { PUBLICATION_LABELS =
    "published|posted|publication|written|created|date|released|veröffentlicht|publiziert|erschienen|erstellt|geschrieben|verfasst|gepostet|datum|eingestellt|pressemitteilung|beitrag vom|artikel vom"
    "publié|publiée|posté|mis en ligne|publicado|publicada|fecha|pubblicato|gepubliceerd|geplaatst|publicerad|publisert|udgivet|julkaistu|opublikowano|publikacja|publikacji|dodano|publikováno|yayınlanma"
    "опубликовано|опубліковано|发布|發布|發佈|发表|公開|投稿|掲載|입력|등록|작성|نشر"
}
phrases! { MODIFICATION_LABELS =
    "updated|update|modified|edited|revised|reviewed|aktualisiert|aktualisierung|geändert|änderung|bearbeitet|überarbeitet|stand|mis à jour|mise à jour|modifié|modification"
    "actualizado|actualización|atualizado|aggiornato|aggiornamento|bijgewerkt|gewijzigd|uppdaterad|oppdatert|opdateret|päivitetty|aktualizacja|aktualizováno|güncelleme|обновлено|更新|수정"
}
phrases! { EVENT_LABELS = "retrieved|accessed|joined|join date|registered|registriert|since|until|deadline|expires|born|birth|geboren|出生|生年月日|effective|today|abgerufen|seit|bis|ab|heute|consulté|depuis|jusqu" }
phrases! { DATE_NAMES = "date|datum|fecha|time|timestamp|datetime|pubdate|postdate|published|publish|posted|created|byline|dateline|meta|metadata|postmetadata|submitted|author|info" }
phrases! { MODIFICATION_NAMES = "updated|update|modified|edited|lastmod" }
phrases! { OTHER_CONTENT_NAMES =
    "comment|comments|commentlist|kommentar|kommentare|reply|replies|related|recommended|recent|latest|popular|trending|teasers|ticker|calendar|review|reviews|next|prev|previous|menu|today|current date|caption"
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// Labelled or marked up as the publication date.
    Publication,
    /// Marked up as a date or a byline.
    DateMarkup,
    Plain,
    Modification,
}

struct Candidate {
    date: Date,
    evidence: Evidence,
    /// Bytes of text between the headline and the date.
    distance: usize,
    is_near_headline: bool,
}

/// The dates that a page displays for its own content.
#[derive(Default)]
pub(super) struct DisplayedDates {
    /// The date next to the headline.
    pub byline: Option<Date>,
    /// Whether markup or a label identifies `byline` as a date of the content.
    pub is_byline_marked: bool,
    /// The only marked-up date further down, as in a post's footer.
    pub footer: Option<Date>,
    /// The first date that is labelled or marked up as that of a change.
    pub modification: Option<Date>,
}

pub(super) struct DateSearch<'s, 'a> {
    pub html: &'a Html<'a>,
    pub view: &'s View<'a>,
    pub headline: Option<Node<'a>>,
    pub locale: &'s Locale,
}

impl<'a> DateSearch<'_, 'a> {
    /// With a `declared` date, only the byline is searched, and the result is empty if the page
    /// displays that date too.
    pub fn find_displayed_dates(&self, declared: Option<Date>) -> DisplayedDates {
        self.classify_candidates(declared).unwrap_or_default()
    }

    fn classify_candidates(&self, declared: Option<Date>) -> Option<DisplayedDates> {
        let origin = self.headline.unwrap_or(self.html.body());
        let before = (origin.index().saturating_sub(NODES_BEFORE_HEADLINE)..origin.index()).rev();
        let after = (origin.index()..self.html.node_count()).take(MAX_NODE_COUNT);
        let mut candidates =
            self.collect_candidates(after, MAX_DISTANCE_AFTER, declared.is_none(), declared)?;
        candidates.extend(self.collect_candidates(before, MAX_DISTANCE_BEFORE, false, declared)?);
        let modification = candidates
            .iter()
            .find(|candidate| candidate.evidence == Evidence::Modification)
            .map(|candidate| candidate.date);
        candidates.retain(|candidate| candidate.evidence != Evidence::Modification);
        let (near, far): (Vec<_>, Vec<_>) =
            candidates.iter().partition(|candidate| candidate.is_near_headline);
        let byline = near.iter().min_by_key(|candidate| {
            (candidate.distance + 100) * (1 + 2 * candidate.evidence as usize)
        });
        // Several equally marked dates belong to the items of a list.
        let best_evidence = far.iter().map(|candidate| candidate.evidence).min();
        let mut footer_dates = far
            .iter()
            .filter(|candidate| Some(candidate.evidence) == best_evidence)
            .map(|candidate| candidate.date);
        let footer = footer_dates.next().filter(|first| footer_dates.all(|date| date == *first));
        Some(DisplayedDates {
            is_byline_marked: byline.is_some_and(|candidate| candidate.evidence != Evidence::Plain),
            byline: byline.map(|candidate| candidate.date),
            footer,
            modification,
        })
    }

    /// Returns `None` as soon as it finds the `declared` date.
    fn collect_candidates(
        &self,
        indices: impl Iterator<Item = usize>,
        max_distance: usize,
        includes_far: bool,
        declared: Option<Date>,
    ) -> Option<Vec<Candidate>> {
        let mut candidates = Vec::new();
        let (mut distance, mut date_count) = (0, 0);
        for node in indices.map(|index| self.html.node(index)) {
            let is_near_headline = self.headline.is_some() && distance <= max_distance;
            if !(is_near_headline || includes_far) || date_count >= MAX_CANDIDATE_COUNT {
                break;
            }
            // A date in the title itself is that of an event, unless it is marked up.
            let is_title = self.headline.is_some_and(|headline| headline.contains(node));
            let text = node.as_text().map(str::trim_ascii).filter(|_| {
                !is_title || node.parent().is_some_and(|parent| parent.has_class("date"))
            });
            let found = match text {
                Some(text) if !text.is_empty() && self.view.shows(node) => {
                    self.read_text_node(node, text, is_near_headline)
                }
                None if get_date_attribute(node).is_some() && self.view.shows(node) => {
                    self.read_date_element(node)
                }
                _ => continue,
            };
            if found.is_some_and(|(date, _)| Some(date) == declared) {
                return None;
            }
            date_count += usize::from(found.is_some());
            if let Some((date, evidence)) = found.filter(|(_, evidence)| {
                is_near_headline || self.headline.is_none() || *evidence != Evidence::Plain
            }) && !self.is_in_other_content(node)
            {
                candidates.push(Candidate { date, evidence, distance, is_near_headline });
            }
            distance += text.map_or(0, str::len);
        }
        Some(candidates)
    }

    fn read_date_element(&self, element: Node<'a>) -> Option<(Date, Evidence)> {
        let date = parse_declared_date(get_date_attribute(element)?, self.locale)?;
        let own_text = element
            .subtree()
            .take(4)
            .find(|node| node.has_words())
            .and_then(Node::as_text)
            .unwrap_or_default();
        let own_label = take_prefix(own_text.trim_start(), LABEL_BYTES)
            .split(|c: char| c.is_ascii_digit())
            .next()?;
        let evidence = self.classify_date(
            element,
            &format!("{} {own_label}", self.read_preceding_text(element)),
        )?;
        Some((date, evidence))
    }

    fn read_text_node(
        &self,
        node: Node<'a>,
        text: &str,
        is_near_headline: bool,
    ) -> Option<(Date, Evidence)> {
        let is_prose = text.len() > MAX_BYLINE_BYTES;
        let text = if is_prose { take_prefix(text, DATELINE_BYTES) } else { text };
        if (is_prose && !is_near_headline) || !may_contain_year(text) {
            return None;
        }
        let parent = node.parent()?;
        if get_date_attribute(parent)
            .is_some_and(|value| parse_declared_date(value, self.locale).is_some())
        {
            return None;
        }
        let Some(found) = find_dates(text, self.locale).next() else {
            return self.read_split_date(node, text);
        };
        let (before, after) = (&text[..found.range.start], &text[found.range.end..]);
        let label = if before.len() < 12 {
            format!("{} {before}", self.read_preceding_text(node))
        } else {
            before.to_owned()
        };
        // German puts the verb last: `zuletzt am 9. März 2024 bearbeitet`.
        let is_modification = before.contains("zuletzt");
        let evidence = if is_modification {
            Evidence::Modification
        } else {
            self.classify_date(parent, &label)?
        };
        // A date in a sentence is the date of something else.
        let count_words = |text: &str| {
            text.split(' ').filter(|word| word.starts_with(char::is_lowercase)).count()
        };
        let is_dateline = count_words(before) <= 1
            && after.trim_start().starts_with(['-', '–', '—', ')', '|', ':']);
        let is_sentence = is_prose
            || count_words(before) + count_words(after)
                > if evidence == Evidence::Plain { 2 } else { 6 };
        let is_doubtful =
            found.has_short_year && evidence == Evidence::Plain && found.range.len() < 8;
        ((is_dateline || !is_sentence) && !is_doubtful).then_some((found.date, evidence))
    }

    /// Reads a date whose day, month and year are in separate elements. `node` holds the year.
    fn read_split_date(&self, node: Node<'a>, text: &str) -> Option<(Date, Evidence)> {
        if text.len() > 10 {
            return None;
        }
        node.ancestors()
            .take(3)
            .take_while(|element| element.range().len() <= MAX_DATE_NODES)
            .find_map(|element| {
                let parts: Vec<_> = element
                    .subtree()
                    .filter_map(Node::as_text)
                    .map(|part| take_prefix(part.trim(), LABEL_BYTES))
                    .collect();
                let joined = parts.join(" ");
                let found = find_dates(&joined, self.locale).next()?;
                Some((found.date, self.classify_date(element, &joined[..found.range.start])?))
            })
    }

    /// Returns the end of the text node before `node`, if the two are close in the tree.
    fn read_preceding_text(&self, node: Node<'a>) -> &'a str {
        let previous = (0..node.index())
            .rev()
            .take(8)
            .map(|index| self.html.node(index))
            .find(|node| node.has_words());
        let is_label = |previous: &Node<'a>| {
            find_common_ancestor(node, *previous).range().len() <= 40
                && !self.headline.is_some_and(|headline| headline.contains(*previous))
        };
        let text = previous.filter(is_label).and_then(Node::as_text).unwrap_or_default().trim();
        if text.len() <= LABEL_BYTES { text } else { "" }
    }

    /// Classifies a date by its label and its markup. The date of an event gives `None`.
    fn classify_date(&self, element: Node<'a>, label: &str) -> Option<Evidence> {
        // Words before an earlier date label that date.
        let label = normalize_words(take_suffix(
            label.rsplit(|c: char| c.is_ascii_digit()).next()?,
            LABEL_BYTES,
        ));
        let wrappers = walk_up(element).take(3).take_while(|wrapper| wrapper.range().len() <= 80);
        let names: Vec<String> = wrappers.map(read_name_words).collect();
        let has_name = |count: usize, words: &[&str]| {
            names.iter().take(count).any(|name| contains_phrase(name, words))
        };
        let has_property = |word: &str| {
            walk_up(element).take(2).any(|wrapper| wrapper.attr_holds("itemprop", &[word]))
        };
        Some(if contains_phrase(&label, &MODIFICATION_LABELS) {
            Evidence::Modification
        } else if contains_phrase(&label, &EVENT_LABELS) {
            return None;
        } else if contains_phrase(&label, &PUBLICATION_LABELS)
            || has_property("datePublished")
            || has_name(1, &["published", "pubdate"])
        {
            Evidence::Publication
        } else if has_property("dateModified")
            || (has_name(2, &MODIFICATION_NAMES) && !has_name(1, &["entry date", "post date"]))
        {
            Evidence::Modification
        } else if element.tag() == Tag::Time || has_name(3, &DATE_NAMES) {
            Evidence::DateMarkup
        } else {
            Evidence::Plain
        })
    }

    /// Whether `node` is in a comment, a teaser of another page, or the site's own header or footer.
    pub fn is_in_other_content(&self, node: Node<'a>) -> bool {
        let is_outside_headline = |element: &Node| {
            element.tag() != Tag::Body
                && !self.headline.is_some_and(|headline| element.contains(headline))
        };
        node.ancestors().take(MAX_ANCESTOR_COUNT).take_while(is_outside_headline).any(|element| {
            let is_page_level = || {
                !element
                    .ancestors()
                    .any(|ancestor| matches!(ancestor.tag(), Tag::Article | Tag::Main))
            };
            let is_far = || {
                self.headline.is_none_or(|headline| headline.index().abs_diff(node.index()) > 40)
            };
            match element.tag() {
                Tag::Nav
                | Tag::Figcaption
                | Tag::Select
                | Tag::Blockquote
                | Tag::Pre
                | Tag::Code => true,
                Tag::Aside if is_far() => true,
                Tag::Header | Tag::Footer
                    if is_page_level() && (is_far() || element.find(Tag::Nav).is_some()) =>
                {
                    true
                }
                _ => is_teaser(element) || has_other_content_name(element, is_far()),
            }
        })
    }
}

/// Returns the machine-readable date of `<time>`, of microdata, or of hAtom's `<abbr>`.
fn get_date_attribute(element: Node<'_>) -> Option<&str> {
    match element.tag() {
        Tag::Time => element.attr("datetime"),
        Tag::Text => None,
        _ if element.attr_is("itemprop", "datePublished") => {
            element.attr("content").or(element.attr("datetime"))
        }
        _ => element
            .attr("title")
            .filter(|_| element.name() == "abbr" && element.has_class("published")),
    }
}

fn has_other_content_name(element: Node, is_far: bool) -> bool {
    // A post's own classes list its tags and categories, and state whether it has comments.
    let words = read_name_words(element);
    (contains_phrase(&words, &OTHER_CONTENT_NAMES)
        || (is_far && contains_phrase(&words, &["teaser", "sidebar"])))
        && !contains_phrase(&words, &["hentry", "has", "with", "no"])
}

/// Whether the element is a small block whose heading links to another page.
fn is_teaser(element: Node) -> bool {
    element.range().len() <= 60
        && element.find_all(Tag::A).any(|link| {
            let is_heading = |node: Node| node.tag().heading_level().is_some();
            let has_title = link.subtree().chain(link.parent()).any(is_heading);
            let title_bytes: usize =
                link.subtree().filter_map(Node::as_text).map(|text| text.trim_ascii().len()).sum();
            title_bytes > 24 && (has_title || (title_bytes > 48 && element.range().len() <= 12))
        })
}

/// A quick test for four consecutive digits or the form `9.03.24`. Digits other than ASCII pass by
/// their lead bytes.
fn may_contain_year(text: &str) -> bool {
    let (mut run_length, mut digit_count) = (0, 0);
    text.bytes().any(|byte| {
        let is_digit = byte.is_ascii_digit() || matches!(byte, 0xd9 | 0xdb | 0xef);
        run_length = if is_digit || (run_length > 0 && matches!(byte, b'.' | b'/' | 0x80..)) {
            run_length + 1
        } else {
            0
        };
        digit_count = if run_length == 0 { 0 } else { digit_count + usize::from(is_digit) };
        digit_count >= 4 || (digit_count == 3 && run_length >= 9)
    })
}
