//! Glyphs into lines. A PDF has no words or lines, only glyphs and their places.
//!
//! Glyphs are taken in the order drawn, which producers keep to the reading order, columns included.

use std::ops::Range;

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
};
use hayro_interpret::{
    InterpreterCache, InterpreterSettings, SoftMask, TransformExt, interpret_page,
};

/// The units of a glyph's own space in one em.
const EM: f64 = 1000.0;
/// A gap wider than this, in ems, is a space. Kerning stays below it.
const WORD_GAP: f64 = 0.14;
/// A gap wider than this, in ems, parts the columns of a table.
const COLUMN_GAP: f64 = 1.6;

pub struct Line {
    /// A tab stands for a gap between columns.
    pub text: String,
    /// Where on the page each of those gaps starts and ends.
    pub gaps: Vec<Range<f64>>,
    pub start: Point,
    pub end: Point,
    /// The font size of most of it, in points.
    pub size: f64,
    /// The width of its first glyph.
    pub pitch: f64,
    /// How many glyphs it has, and how many of those have another width.
    glyphs: usize,
    misfits: usize,
    direction: Vec2,
    /// How many more glyphs have had `size` than another size.
    size_lead: i32,
}

impl Line {
    /// Whether its glyphs have the one width of a typewriter's, as in code. Digits always have.
    pub fn is_typed(&self) -> bool {
        self.misfits * 12 <= self.glyphs && (0.5..0.65).contains(&(self.pitch / self.size))
    }
}

#[derive(Default)]
pub struct PageText {
    pub lines: Vec<Line>,
    /// Text that is not drawn. Over a scan it is the OCR layer, and otherwise it is hidden.
    unseen: Vec<Line>,
    area: Rect,
    has_image: bool,
    glyphs: usize,
    unknown_glyphs: usize,
}

impl PageText {
    pub fn read<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Self {
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let upright = page.initial_transform(true).to_kurbo();
        let mut context =
            Context::new(upright, area, cache, page.xref(), InterpreterSettings::default());
        let mut text = Self { area: area.inflate(10.0, 10.0), ..Self::default() };
        interpret_page(page, &mut context, &mut text);
        if text.has_image && text.unseen.len() > text.lines.len() {
            text.lines.append(&mut text.unseen);
        }
        text.lines.retain(|it| !it.text.trim().is_empty());
        crate::columns::mark_empty_cells(&mut text.lines);
        text
    }

    pub fn is_scan(&self) -> bool {
        self.has_image && self.glyphs == 0
    }

    pub fn is_garbled(&self) -> bool {
        self.unknown_glyphs * 5 > self.glyphs
    }
}

/// Adds a glyph that is `advance` long at `place`, to the last line if it continues that.
fn add_glyph(lines: &mut Vec<Line>, text: &str, place: Affine, advance: f64) {
    let start = place * Point::ZERO;
    let (end, size) =
        (place * Point::new(advance, 0.0), (place * Point::new(0.0, EM)).distance(start));
    let width = end.distance(start);
    if let Some(line) = lines.last_mut() {
        let (step, em) = (start - line.end, size.max(line.size));
        let (along, across) = (step.dot(line.direction), step.cross(line.direction));
        // Bold is sometimes made by drawing each glyph twice.
        if line.text.ends_with(text) && end.distance(line.end) < 0.3 * width {
            return;
        }
        if across.abs() < 0.6 * em && along > -1.5 * em {
            line.glyphs += 1;
            line.misfits += usize::from((line.pitch - width).abs() > 0.01 * em);
            if line.misfits == 0 && line.is_typed() {
                line.text.extend(std::iter::repeat_n(
                    ' ',
                    ((along / line.pitch + 0.7) as usize).min(80),
                ));
            } else if along > COLUMN_GAP * em {
                line.text.push('\t');
                line.gaps.push(line.end.x..start.x);
            } else if along > WORD_GAP * em {
                line.text.push(' ');
            }
            // A raised or lowered figure must not join the number before it.
            let follows_digit = line.text.ends_with(|it: char| it.is_ascii_digit());
            if across.abs() > 0.12 * em && size < 0.9 * line.size && follows_digit {
                line.text.push(if across > 0.0 { '^' } else { '_' });
            }
            line.size_lead += if (size - line.size).abs() < 0.1 { 1 } else { -1 };
            if line.size_lead < 0 {
                (line.size, line.size_lead) = (size, 1);
            }
            line.text.push_str(text);
            line.end = end;
            return;
        }
    }
    let direction = (place * Point::new(EM, 0.0) - start).normalize();
    lines.push(Line {
        text: text.to_owned(),
        gaps: Vec::new(),
        start,
        end,
        size,
        pitch: width,
        glyphs: 1,
        misfits: 0,
        direction,
        size_lead: 1,
    });
}

impl<'a> Device<'a> for PageText {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let lines = match mode {
            DrawMode::Invisible => &mut self.unseen,
            // Text that is filled and then outlined comes twice.
            DrawMode::Stroke(_) if is_redrawn(&self.lines, run, props.transform) => return,
            _ => &mut self.lines,
        };
        for glyph in run.glyphs() {
            let place = props.transform * glyph.transform();
            if !self.area.contains(place * Point::ZERO) {
                continue;
            }
            let advance = f64::from(advance_of(glyph));
            self.glyphs += 1;
            match glyph.as_unicode() {
                Some(BfString::Char(it)) => {
                    add_glyph(lines, spelled(it, &mut [0; 4]), place, advance)
                }
                Some(BfString::String(it)) => add_glyph(lines, &it, place, advance),
                None => self.unknown_glyphs += 1,
            }
        }
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_image = true;
    }

    /// TeX draws an underscore as a short rule on the baseline.
    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, _: &DrawMode) {
        let Some(line) = self.lines.last_mut().filter(|_| path.elements().len() <= 6) else {
            return;
        };
        let rule = props.transform.transform_rect_bbox(path.control_box());
        let is_next = line.end.distance(Point::new(rule.x0, rule.y1)) < 0.2 * line.size;
        if is_next
            && rule.height() < 0.12 * line.size
            && (0.2..0.7).contains(&(rule.width() / line.size))
        {
            line.text.push('_');
            line.end.x = rule.x1;
        }
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn pop_transparency_group(&mut self) {}
}

fn advance_of(glyph: &Glyph) -> f32 {
    let advance = match glyph {
        Glyph::Outline(it) => it.advance_width(),
        Glyph::Type3(it) => it.advance_width(),
    };
    advance.unwrap_or(EM as f32 / 2.0)
}

fn is_redrawn(lines: &[Line], run: &GlyphRun, transform: Affine) -> bool {
    lines.last().zip(run.glyphs().last()).is_some_and(|(line, glyph)| {
        line.end.distance(transform * glyph.transform() * Point::new(advance_of(glyph).into(), 0.0))
            < 0.1
    })
}

/// Ligatures as their letters, so that a search finds the word.
fn spelled(character: char, buffer: &mut [u8; 4]) -> &str {
    match character {
        'ﬀ' => "ff",
        'ﬁ' => "fi",
        'ﬂ' => "fl",
        'ﬃ' => "ffi",
        'ﬄ' => "ffl",
        '\u{ad}' => "-",
        _ => character.encode_utf8(buffer),
    }
}
