//! The standard's rules for tags "in body".

use html5gum::State;

use super::builder::{Builder, Open, Token};
use super::formatting::Active;
use crate::Tag::*;
use crate::tag::{FORMATTING, GROUP, SCOPE, SPECIAL, VOID};
use crate::tree::{Content, NONE, Span};

impl Builder<'_, '_> {
    pub fn start_in_body(&mut self, token: Token) {
        let mut content = token.content;
        let tag = content.tag;
        match tag {
            Html | Body => return self.merge_attributes(content),
            Head if self.top().tag == Head => return self.merge_attributes(content),
            Head | Caption | Col | Colgroup | Tbody | Td | Tfoot | Th | Thead | Tr => return,
            Base | Basefont | Bgsound | Link | Meta | Param | Source | Track | Frame => {}
            Script => return self.open_raw(content, State::ScriptData),
            Style | Noframes | Noembed | Iframe => return self.open_raw(content, State::RawText),
            Noscript if self.scripting => return self.open_raw(content, State::RawText),
            Title | Textarea => return self.open_raw(content, State::RcData),
            Template => return self.open_template(content),
            Xmp => {
                self.close_paragraph();
                self.reopen_formatting();
                return self.open_raw(content, State::RawText);
            }
            Plaintext => {
                self.close_paragraph();
                return self.open_raw(content, State::PlainText);
            }
            H1 | H2 | H3 | H4 | H5 | H6 => {
                self.close_paragraph();
                if self.top().tag.heading_level().is_some() {
                    self.pop();
                }
            }
            Pre | Listing => {
                self.close_paragraph();
                self.skip_newline = true;
            }
            Form if self.is_open(Template) => _ = self.close_paragraph(),
            Form => {
                if self.form == NONE {
                    self.close_paragraph();
                    self.form = self.open(content);
                }
                return;
            }
            Li | Dd | Dt => {
                self.close(self.search(
                    |open| matches!((tag, open.tag), (Li, Li) | (Dd | Dt, Dd | Dt)),
                    |it| it.is(SPECIAL) && !matches!(it, Address | Div | P),
                ));
                self.close_paragraph();
            }
            Table if self.quirks => {}
            Table => _ = self.close_paragraph(),
            Hr => {
                self.close_paragraph();
                if self.find_in_scope(Select).is_some() {
                    self.close_implied(Other);
                }
            }
            Button | Input | Select => {
                let closed =
                    self.close(self.find_in_scope(if tag == Input { Select } else { tag }));
                if closed && tag == Select {
                    return;
                }
                self.reopen_formatting();
            }
            SelectOption | Optgroup => {
                if self.find_in_scope(Select).is_some() {
                    self.close_implied(if tag == SelectOption { Optgroup } else { Other });
                } else if self.top().tag == SelectOption {
                    self.pop();
                }
                self.reopen_formatting();
            }
            Rb | Rtc | Rp | Rt => {
                if self.find_in_scope(Ruby).is_some() {
                    self.close_implied(if matches!(tag, Rp | Rt) { Rtc } else { Other });
                }
            }
            Applet | Marquee | Object => {
                self.reopen_formatting();
                self.active.push(Active::MARKER);
            }
            _ if tag.is(GROUP) => _ = self.close_paragraph(),
            _ if tag.is(FORMATTING) => return self.open_formatting(content),
            _ => {
                self.reopen_formatting();
                match tag {
                    Image => content.tag = Img,
                    Other => content.text = self.lower_case(content.text),
                    _ => {}
                }
            }
        }
        self.open(content);
        if content.tag.is(VOID) || (token.self_closing && tag.is_foreign()) {
            self.pop();
        }
    }

    pub fn end_in_body(&mut self, content: Content) {
        let tag = content.tag;
        match tag {
            Body | Html => {}
            Template => {
                if self.close(self.find(Template, |_| false)) {
                    self.clear_formatting_to_marker();
                }
            }
            P => {
                if !self.close_paragraph() {
                    self.open(Content::implied(P));
                    self.pop();
                }
            }
            Br => {
                let content = Content::implied(Br);
                self.start_in_body(Token {
                    content,
                    is_end_tag: false,
                    self_closing: false,
                    end: 0,
                });
            }
            Li => _ = self.close(self.find(Li, |it| it.is(SCOPE) || matches!(it, Ol | Ul))),
            H1 | H2 | H3 | H4 | H5 | H6 => {
                self.close(
                    self.search(|open| open.tag.heading_level().is_some(), |it| it.is(SCOPE)),
                );
            }
            Form if !self.is_open(Template) => {
                let form = std::mem::replace(&mut self.form, NONE);
                if let Some(depth) = self.search(|open| open.node == form, |it| it.is(SCOPE)) {
                    self.close_implied(Other);
                    self.remove(depth);
                }
            }
            Applet | Marquee | Object => {
                if self.close(self.find_in_scope(tag)) {
                    self.clear_formatting_to_marker();
                }
            }
            Button | Dd | Dt | Form | Listing | Pre | Select => {
                _ = self.close(self.find_in_scope(tag))
            }
            _ if tag.is(GROUP) => _ = self.close(self.find_in_scope(tag)),
            _ if tag.is(FORMATTING) => self.close_formatting(tag),
            Other if self.is_open(Other) => {
                let named = |open: Open| open.tag == Other && self.has_name(open, content);
                self.close(self.search(named, |it| it.is(SPECIAL)));
            }
            _ => _ = self.close(self.find(tag, |it| it.is(SPECIAL))),
        }
    }

    #[inline]
    fn close_paragraph(&mut self) -> bool {
        self.close(self.find(P, |it| it.is(SCOPE) || it == Button))
    }

    fn open_raw(&mut self, content: Content, state: State) {
        match content.tag {
            Script | Style => self.open_in_place(content),
            _ => self.open(content),
        };
        self.next_state = Some(state);
        self.skip_newline = content.tag == Textarea;
    }

    fn open_template(&mut self, content: Content) {
        let node = self.open_in_place(content);
        self.active.push(Active::MARKER);
        self.arena.pending.templates.push(node);
    }

    /// `<html>`, `<head>` and `<body>` are open before their tags come, which only add attributes.
    fn merge_attributes(&mut self, content: Content) {
        let node = match content.tag {
            Html => 0,
            Head => self.top().node,
            _ => self.body,
        };
        if node == NONE || self.is_open(Template) || !self.scripting {
            return;
        }
        let own = self.arena[node].span;
        // Each merge copies the list, so a long one takes no more.
        if own.len() < 64 && content.attributes.len() > 0 {
            let start = self.arena.attributes.len();
            self.arena.attributes.extend_from_within(own.range());
            self.arena.attributes.extend_from_within(content.attributes.range());
            self.arena[node].names |= content.names;
            self.arena[node].span = Span::new(start, self.arena.attributes.len());
        }
    }

    fn lower_case(&mut self, name: Span) -> Span {
        let text = self.arena.strings.get(name);
        if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
            let text = text.to_ascii_lowercase();
            return self.arena.strings.add(&text);
        }
        name
    }
}
