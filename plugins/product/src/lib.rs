//! A shop page's product, or a listing's products, as one JSON object.

use scrapehost_html::{Html, View};
use scrapehost_sdk::{Document, Extraction, Extractor, NoOptions, Result, export_extractor};
use scrapehost_structured::product::{Product, ProductPage, read_product_page};
use serde::Serialize;

/// Every page gives the same keys, so that a crawl's items have the same columns.
#[derive(Serialize)]
struct Output {
    page_type: &'static str,
    #[serde(flatten)]
    product: Product,
    products: Vec<Product>,
}

struct ProductExtractor;

impl Extractor for ProductExtractor {
    type Options = NoOptions;

    fn extract(document: Document, _: NoOptions) -> Result<Extraction> {
        let html = Html::parse_as(document.text()?, &document.content_type)
            .with_url(document.url.as_deref());
        let view = View::visible(&html);
        let mut warnings = Vec::new();
        let (page_type, product, products) = match read_product_page(&html, &view, &mut warnings) {
            ProductPage::Product(product) => ("product", *product, Vec::new()),
            ProductPage::Listing(products) => ("listing", Product::default(), products),
            ProductPage::None => ("none", Product::default(), Vec::new()),
        };
        let is_incomplete = product.offer.price.is_none() && products.is_empty();
        let json = serde_json::to_string(&Output { page_type, product, products })?;

        let mut extraction = Extraction::new("application/json", vec![json]);
        extraction.metadata = html.metadata(false);
        extraction.warnings = warnings;
        if is_incomplete {
            let missing =
                if page_type == "none" { "no product" } else { "no price for the product" };
            let reason = view.thin_page_warning().map(|reason| format!(": {reason}"));
            extraction
                .warnings
                .push(format!("{missing} was found on the page{}", reason.unwrap_or_default()));
        }
        Ok(extraction.with_metadata("script_shell", is_incomplete && view.is_script_shell()))
    }
}

export_extractor!(ProductExtractor);
