//! `<noscript>`, which mostly holds a notice, but sometimes a picture or the whole page.

use super::Resolver;
use crate::{Node, Tag, View};

/// Shows the `<noscript>` that holds a lazy image, and all of them if they hold the page.
pub(super) fn show_useful(resolver: &mut Resolver) {
    let mut page_length = None;
    for noscript in std::mem::take(&mut resolver.noscripts) {
        let view = &mut *resolver.view;
        let is_useful = match noscript.subtree().map(Node::rendered_length).sum::<usize>() {
            0 => noscript.find(Tag::Img).is_some() && replaces_placeholder(view, noscript),
            1..400 => false,
            own => {
                own > *page_length.get_or_insert_with(|| {
                    view.nodes(view.html.body()).map(Node::rendered_length).sum()
                })
            }
        };
        if is_useful {
            view.show(noscript);
            // A lazy image's fallback often has the class that hides its placeholder.
            if noscript.subtree().any(Node::has_words) {
                resolver.resolve_descendants(noscript);
            }
        }
    }
}

/// Whether no image beside the `<noscript>` has an address of its own. Hides one that has none.
fn replaces_placeholder<'a>(view: &mut View<'a>, noscript: Node<'a>) -> bool {
    let alt = noscript.find(Tag::Img).and_then(|it| it.attr("alt")).unwrap_or_default();
    let neighbours = [noscript.previous_element(), noscript.next_element()].into_iter().flatten();
    let mut images =
        neighbours.filter(|it| it.tag() != Tag::Noscript).flat_map(|it| it.subtree().take(12));
    let twin = images.find(|it| {
        it.tag() == Tag::Img && it.attr("alt").is_none_or(|it| it.is_empty() || it == alt)
    });
    match twin {
        Some(twin) if twin.image_source().is_some_and(|it| !crate::image::is_placeholder(it)) => {
            false
        }
        Some(twin) => {
            view.hide(twin);
            true
        }
        None => true,
    }
}
