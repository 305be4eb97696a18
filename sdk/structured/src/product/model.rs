//! The result types. They serialize to the `product` extractor's output.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Amount;

/// What a page offers.
#[derive(Debug)]
pub enum ProductPage {
    /// The page describes one product.
    Product(Box<Product>),
    /// The page lists products.
    Listing(Vec<Product>),
    /// The page describes no product.
    None,
}

/// A product. A field that the page does not state is `None` or empty.
#[derive(Debug, Default, Clone, Serialize)]
pub struct Product {
    /// The product's name.
    pub name: Option<String>,
    /// Price, identifiers and availability.
    #[serde(flatten)]
    pub offer: Offer,
    /// The brand's name.
    pub brand: Option<String>,
    /// The aggregate of customers' ratings.
    pub rating: Option<Rating>,
    /// Absolute image URLs.
    pub images: Vec<String>,
    /// Empty unless there are at least two.
    pub variants: Vec<Variant>,
}

/// The fields that a product and each of its variants have.
#[derive(Debug, Default, Clone, PartialEq, Serialize)]
pub struct Offer {
    /// The current price.
    pub price: Option<Amount>,
    /// An ISO 4217 code.
    pub currency: Option<String>,
    /// The price before a discount. It is greater than `price`.
    pub regular_price: Option<Amount>,
    /// The seller's identifier.
    pub sku: Option<String>,
    /// A GTIN, EAN, UPC or ISBN-13 with a valid check digit.
    pub gtin: Option<String>,
    /// Whether it can be ordered.
    pub availability: Option<Availability>,
    /// The absolute URL of its page.
    pub url: Option<String>,
}

/// One size, colour or other version of a product.
#[derive(Debug, Default, Clone, PartialEq, Serialize)]
pub struct Variant {
    /// The variant's name.
    pub name: Option<String>,
    /// Price, identifiers and availability.
    #[serde(flatten)]
    pub offer: Offer,
    /// Option values by option name, such as `size`.
    pub options: BTreeMap<String, String>,
}

/// The aggregate of customers' ratings.
#[derive(Debug, Clone, Serialize)]
pub struct Rating {
    /// The mean rating.
    pub value: f64,
    /// The top of the scale.
    pub best: Option<f64>,
    /// The number of ratings or reviews.
    pub count: Option<u64>,
}

/// Whether a product can be ordered, from most to least available.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Availability {
    /// In stock, online or in a store.
    InStock,
    /// Can be ordered, and ships when restocked.
    BackOrder,
    /// Can be ordered before its release.
    PreOrder,
    /// Sold out or discontinued.
    OutOfStock,
}

impl Offer {
    /// Fills each missing field from `other`. A regular price is taken only with its own price.
    pub(crate) fn fill_from(&mut self, other: &Self) {
        if self.price.is_none() && other.price.is_some() {
            self.price = other.price;
            self.currency = other.currency.clone().or(self.currency.take());
        }
        if self.price == other.price {
            self.regular_price = self.regular_price.or(other.regular_price);
            self.currency = self.currency.take().or_else(|| other.currency.clone());
        }
        self.sku = self.sku.take().or_else(|| other.sku.clone());
        self.gtin = self.gtin.take().or_else(|| other.gtin.clone());
        self.availability = self.availability.or(other.availability);
        self.url = self.url.take().or_else(|| other.url.clone());
    }

    /// Clears a regular price that is not above the price.
    pub(crate) fn validate_regular_price(&mut self) {
        self.regular_price =
            self.regular_price.filter(|regular| self.price.is_some_and(|price| *regular > price));
    }
}

impl Product {
    /// Fills each missing field from `other`, another description of the same product.
    pub(crate) fn fill_from(&mut self, other: Self) {
        self.offer.fill_from(&other.offer);
        self.name = self.name.take().or(other.name);
        self.brand = self.brand.take().or(other.brand);
        self.rating = self.rating.take().or(other.rating);
        if self.images.is_empty() {
            self.images = other.images;
        }
        if self.variants.is_empty() {
            self.variants = other.variants;
        }
    }

    /// Iterates over the product's own offer and its variants'.
    pub(crate) fn list_offers(&self) -> impl Iterator<Item = &Offer> {
        std::iter::once(&self.offer).chain(self.variants.iter().map(|variant| &variant.offer))
    }

    /// Sets `variants`, and derives the product's missing price and availability from them.
    pub(crate) fn set_variants(&mut self, mut variants: Vec<Variant>) {
        variants.dedup();
        let offers = || variants.iter().map(|variant| &variant.offer);
        let lowest = offers().filter(|offer| offer.price.is_some()).min_by_key(|offer| {
            (offer.availability == Some(Availability::OutOfStock), offer.price)
        });
        if let Some(lowest) = lowest.or(offers().next()) {
            // An identifier describes the product only if all of its variants have it.
            self.offer.fill_from(&Offer {
                sku: lowest.sku.clone().filter(|_| offers().all(|offer| offer.sku == lowest.sku)),
                gtin: lowest
                    .gtin
                    .clone()
                    .filter(|_| offers().all(|offer| offer.gtin == lowest.gtin)),
                url: lowest.url.clone().filter(|_| variants.len() == 1),
                availability: offers().filter_map(|offer| offer.availability).min(),
                ..lowest.clone()
            });
        }
        // Offers that differ only in price are from several sellers, or for several quantities.
        let is_distinct = |variant: &Variant| {
            let first = &variants[0];
            (
                &variant.name,
                &variant.offer.sku,
                &variant.offer.gtin,
                &variant.offer.url,
                &variant.options,
            ) != (
                &first.name,
                &first.offer.sku,
                &first.offer.gtin,
                &first.offer.url,
                &first.options,
            )
        };
        if variants.iter().any(is_distinct) {
            self.variants = variants;
        }
    }
}
