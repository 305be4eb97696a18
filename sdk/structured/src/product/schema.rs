//! Products as declared in schema.org entities and Open Graph tags.

use rustc_hash::{FxHashMap, FxHashSet};
use scrapehost_html::{Html, Tag};
use serde_json::Value;

use super::availability::parse_availability;
use super::currency::parse_code;
use super::identifiers::{parse_gtin, parse_sku};
use super::{Amount, Offer, Product, Rating, Variant};
use crate::json_ld::{as_slice, get_property, get_text, has_type};

const PRODUCT_TYPES: &[&str] =
    &["Product", "ProductGroup", "ProductModel", "SomeProducts", "Vehicle", "Car"];
/// These are products only if they have an offer.
const WORK_TYPES: &[&str] = &["Book", "MusicAlbum", "VideoGame", "VisualArtwork"];
const GTIN_KEYS: [&str; 7] = ["gtin", "gtin13", "gtin14", "gtin12", "gtin8", "isbn", "ean"];
const OPTION_KEYS: [&str; 4] = ["color", "size", "material", "pattern"];
const MAX_LIST_DEPTH: usize = 4;
/// Bounds the work done through `@id` references, each of which may select a large entity.
const MAX_REFERENCE_COUNT: usize = 10_000;
const MAX_REFERENCED_BYTES: usize = 4096;

/// Converts entities to products.
pub(crate) struct SchemaReader<'r> {
    html: &'r Html<'r>,
    entities_by_id: FxHashMap<&'r str, &'r Value>,
    reference_count: std::cell::Cell<usize>,
}

impl<'r> SchemaReader<'r> {
    pub fn new(html: &'r Html<'r>, entities: &[&'r Value]) -> Self {
        let entities_by_id = entities
            .iter()
            .filter(|entity| {
                has_type(entity, &["Offer", "Brand", "Organization", "Rating", "ImageObject"])
            })
            .filter_map(|entity| Some((entity["@id"].as_str()?, *entity)))
            .filter(|(_, entity)| entity.to_string().len() <= MAX_REFERENCED_BYTES)
            .collect();
        Self { html, entities_by_id, reference_count: 0.into() }
    }

    /// Lists the values of a property, with `@id` references resolved.
    fn list_values(&self, property: &'r Value) -> impl Iterator<Item = &'r Value> {
        as_slice(property).iter().flat_map(as_slice).map(|value| {
            let is_reference = value
                .as_object()
                .is_some_and(|object| object.keys().all(|key| key.starts_with('@')));
            let target = value["@id"]
                .as_str()
                .filter(|_| is_reference)
                .and_then(|id| self.entities_by_id.get(id));
            let count = self.reference_count.get() + usize::from(target.is_some());
            self.reference_count.set(count);
            target.filter(|_| count <= MAX_REFERENCE_COUNT).map_or(value, |target| *target)
        })
    }

    /// Reads an entity that is a product, or an offer of one.
    pub fn read_product(&self, entity: &'r Value) -> Option<Product> {
        if has_type(entity, &["Offer"]) || (entity["@type"].is_null() && !entity["price"].is_null())
        {
            let item = &entity["itemOffered"];
            let mut product = self.read_fields(if item.is_object() { item } else { entity });
            product.offer.fill_from(&self.read_offer(entity));
            return Some(product)
                .filter(|product| product.offer.price.is_some() && !has_type(item, &["Service"]));
        }
        let is_product = has_type(entity, PRODUCT_TYPES)
            || (has_type(entity, WORK_TYPES) && !entity["offers"].is_null());
        is_product.then(|| self.read_fields(entity))
    }

    /// Appends the products of an `ItemList`, or of a page or catalogue entity that holds one.
    pub fn collect_listed(&self, entity: &'r Value, depth: usize, products: &mut Vec<Product>) {
        if depth == MAX_LIST_DEPTH || has_type(entity, &["BreadcrumbList"]) {
            return;
        }
        let keys = ["itemListElement", "item", "hasPart"]
            .into_iter()
            .chain((depth > 0).then_some("mainEntity"));
        for member in keys.flat_map(|key| as_slice(&entity[key])) {
            match self.read_product(member) {
                Some(mut product) => {
                    product.offer.url = product.offer.url.or_else(|| self.read_url(&entity["url"]));
                    products.push(product);
                }
                None => self.collect_listed(member, depth + 1, products),
            }
        }
    }

    fn read_fields(&self, entity: &'r Value) -> Product {
        let read_name = |key: &str| {
            self.list_values(&entity[key]).find_map(|value| get_property(value, "name", &[]))
        };
        let mut seen = FxHashSet::default();
        let first_variant = as_slice(&entity["hasVariant"]).first().unwrap_or(&Value::Null);
        let image_property =
            if entity["image"].is_null() { &first_variant["image"] } else { &entity["image"] };
        let images = self
            .list_values(image_property)
            .filter_map(|image| {
                [image, &image["contentUrl"], &image["url"]]
                    .into_iter()
                    .find_map(|url| self.read_url(url))
            })
            .filter(|url| seen.insert(url.clone()));
        let mut product = Product {
            name: get_text(&entity["name"]),
            offer: self.read_offer(entity),
            brand: read_name("brand")
                .or_else(|| read_name("manufacturer"))
                .filter(|name| !name.contains("://")),
            rating: self.list_values(&entity["aggregateRating"]).find_map(read_rating),
            images: images.collect(),
            variants: Vec::new(),
        };
        let variants: Vec<_> = as_slice(&entity["hasVariant"])
            .iter()
            .filter(|variant| {
                !variant["name"].is_null()
                    || !variant["offers"].is_null()
                    || !variant["sku"].is_null()
            })
            .map(|member| {
                let mut variant = self.read_variant(member);
                self.list_offers(member)
                    .iter()
                    .take(1)
                    .for_each(|offer| variant.offer.fill_from(&offer.offer));
                variant
            })
            .collect();
        product.set_variants(variants);
        let mut from_offers = Product::default();
        from_offers.set_variants(self.list_offers(entity));
        product.fill_from(from_offers);
        product
    }

    fn list_offers(&self, entity: &'r Value) -> Vec<Variant> {
        let mut variants = Vec::new();
        for offer in
            self.list_values(&entity["offers"]).chain(self.list_values(&entity["offerDetails"]))
        {
            let members: Vec<_> = self
                .list_values(&offer["offers"])
                .map(|member| self.read_variant(member))
                .collect();
            if members.iter().any(|member| member.offer.price.is_some()) {
                variants.extend(members);
            } else {
                variants.push(self.read_variant(offer));
            }
        }
        variants
    }

    fn read_variant(&self, entity: &'r Value) -> Variant {
        let item = &entity["itemOffered"];
        let get_field = |key: &str| {
            [entity, item].iter().find_map(|source| get_property(&source[key], "name", &[]))
        };
        let mut offer = self.read_offer(entity);
        offer.fill_from(&self.read_offer(item));
        let options =
            OPTION_KEYS.iter().filter_map(|key| Some(((*key).to_owned(), get_field(key)?)));
        Variant { name: get_field("name"), offer, options: options.collect() }
    }

    fn read_offer(&self, entity: &'r Value) -> Offer {
        let (mut current, mut regular) = (None, None);
        for specification in as_slice(&entity["priceSpecification"]) {
            let price_type = get_text(&specification["priceType"]).unwrap_or_default();
            let is_conditional = has_type(specification, &["ChargeSpecification"])
                || ["validForMemberTier", "billingDuration", "priceComponentType"]
                    .iter()
                    .any(|key| !specification[key].is_null());
            if ["ListPrice", "StrikethroughPrice", "MSRP", "SRP", "RegularPrice"]
                .iter()
                .any(|name| price_type.ends_with(name))
            {
                regular = regular.or(Some(specification));
            } else if !is_conditional && (current.is_none() || price_type.ends_with("SalePrice")) {
                current = Some(specification);
            }
        }
        let sources = || [Some(entity), current, regular].into_iter().flatten();
        let currency = sources().find_map(|source| {
            parse_code(
                &get_text(&source["priceCurrency"]).or_else(|| get_text(&source["currency"]))?,
            )
        });
        let read_amount = |value: &Value| {
            Amount::parse_declared(&get_text(value)?, currency.as_deref().unwrap_or_default())
        };
        let regular_price = regular.and_then(|specification| read_amount(&specification["price"]));
        let mut offer = Offer {
            price: read_amount(&entity["price"])
                .or_else(|| read_amount(&current?["price"]))
                .or_else(|| read_amount(&entity["lowPrice"])),
            regular_price,
            sku: ["sku", "productID", "productId", "productGroupID"]
                .iter()
                .find_map(|key| parse_sku(&get_text(&entity[key])?)),
            gtin: GTIN_KEYS.iter().find_map(|key| parse_gtin(&get_text(&entity[key])?)),
            availability: get_property(&entity["availability"], "@id", &[])
                .and_then(|value| parse_availability(&value)),
            url: self.read_url(&entity["url"]),
            currency,
        };
        offer.validate_regular_price();
        offer
    }

    fn read_url(&self, value: &Value) -> Option<String> {
        // Not `get_text`: it would decode `&copy=` in a query as a character reference.
        resolve_url(self.html, &as_slice(value).first()?.as_str()?.replace("&amp;", "&"))
    }
}

/// Makes a link absolute. Empty links and schemes other than HTTP give `None`.
pub(crate) fn resolve_url(html: &Html, link: &str) -> Option<String> {
    let url = html.resolve(link);
    let is_web_url =
        url.starts_with("http") || !url.split('/').next().unwrap_or_default().contains(':');
    (is_web_url && !link.trim().is_empty()).then_some(url)
}

fn read_rating(entity: &Value) -> Option<Rating> {
    let read_number = |key: &str| {
        get_text(&entity[key])?
            .replace(',', ".")
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite() && *number > 0.0)
    };
    let read_count =
        |key: &str| get_text(&entity[key])?.replace([',', ' ', '(', ')'], "").parse().ok();
    Some(Rating {
        value: read_number("ratingValue")?,
        best: read_number("bestRating"),
        count: read_count("ratingCount").or_else(|| read_count("reviewCount")),
    })
}

/// Reads the `product:` and `og:` tags.
pub(crate) fn read_open_graph(html: &Html) -> Product {
    let tags: Vec<(&str, &str)> = html
        .root()
        .find_all(Tag::Meta)
        .filter_map(|meta| {
            let name = meta.attr("property").or(meta.attr("name"))?;
            let name = name.strip_prefix("og:").unwrap_or(name);
            Some((name.strip_prefix("product:").unwrap_or(name), meta.attr("content")?.trim()))
        })
        .collect();
    let get = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| tags.iter().find(|(key, value)| key == name && !value.is_empty()))
            .map(|(_, value)| *value)
    };
    let currency = get(&["price:currency", "sale_price:currency"]).and_then(parse_code);
    let read_amount =
        |name: &str| Amount::parse_declared(get(&[name])?, currency.as_deref().unwrap_or_default());
    let mut offer = Offer {
        price: read_amount("sale_price:amount").or_else(|| read_amount("price:amount")),
        regular_price: ["original_price:amount", "price:standard_amount", "price:amount"]
            .into_iter()
            .find_map(read_amount),
        sku: get(&["sku", "retailer_item_id", "retailer_part_no"]).and_then(parse_sku),
        gtin: get(&["gtin", "ean", "upc", "isbn"]).and_then(parse_gtin),
        availability: get(&["availability"]).and_then(parse_availability),
        url: None,
        currency,
    };
    offer.validate_regular_price();
    Product {
        offer,
        brand: get(&["brand"]).map(str::to_owned),
        images: get(&["image"]).and_then(|link| resolve_url(html, link)).into_iter().collect(),
        ..Product::default()
    }
}
