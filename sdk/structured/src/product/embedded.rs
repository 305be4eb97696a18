//! Products in embedded state, recognized by the property names that shop platforms share.

use serde_json::Value;

use super::currency::parse_code;
use super::identifiers::{parse_gtin, parse_sku};
use super::price_scan::DisplayedPrice;
use super::schema::resolve_url;
use super::{Amount, Availability, Offer, Page, Product, Variant};
use crate::json_ld::{as_slice, get_property, get_text};
use crate::state::read_state;

/// Maximum total size of the parsed entries. A `Value` takes up to 50 times its source's size.
const MAX_TOTAL_BYTES: usize = 8 << 20;
const MAX_DESCRIPTION_COUNT: usize = 8;
const MAX_PRICE_DEPTH: usize = 3;
const MIN_LISTING_LENGTH: usize = 3;

const NAME_KEYS: &[&str] = &["title", "name", "productName", "productTitle", "displayName"];
const PRICE_KEYS: &[&str] = &[
    "salePrice",
    "sale_price",
    "currentPrice",
    "finalPrice",
    "final_price",
    "display_price",
    "price",
    "priceV2",
    "prices",
    "pricing",
    "priceRange",
];
const AMOUNT_KEYS: &[&str] = &[
    "sale",
    "current",
    "currentPrice",
    "salePrice",
    "amount",
    "value",
    "price",
    "minVariantPrice",
];
const REGULAR_PRICE_KEYS: &[&str] = &[
    "compare_at_price",
    "compareAtPrice",
    "display_regular_price",
    "regularPrice",
    "regular_price",
    "originalPrice",
    "listPrice",
    "wasPrice",
];
const AVAILABILITY_KEYS: &[&str] =
    &["available", "availableForSale", "inStock", "isInStock", "in_stock", "is_in_stock"];

#[derive(Default)]
pub(crate) struct EmbeddedProducts {
    /// The objects whose name is the page's title.
    pub descriptions: Vec<Product>,
    /// The longest array of products that is not a recommendation.
    pub listed: Vec<Product>,
}

pub(crate) fn read_embedded_products(page: &Page, prices: &[DisplayedPrice]) -> EmbeddedProducts {
    let mut displayed: Vec<Amount> = prices.iter().map(|price| price.amount).collect();
    displayed.sort_unstable();
    let reader = EmbeddedReader { page, displayed };
    let mut products = EmbeddedProducts::default();
    let mut remaining_bytes = MAX_TOTAL_BYTES;
    let mut parse_json = |json: &str| {
        remaining_bytes = remaining_bytes.checked_sub(json.len())?;
        serde_json::from_str::<Value>(json).ok()
    };
    // WooCommerce puts a product's variants in an attribute of its order form.
    let form =
        page.html.body().find_all(scrapehost_html::Tag::Form).find(|form| {
            form.attr("data-product_variations").is_some() && page.is_main_region(*form)
        });
    if let Some(Value::Array(variants)) =
        form.and_then(|form| parse_json(form.attr("data-product_variations")?))
    {
        let mut product = Product::default();
        product.set_variants(
            variants.iter().map(|variant| reader.read_variant(variant, &Value::Null)).collect(),
        );
        products.descriptions.push(product);
    }
    for entry in read_state(page.html).entries {
        if let Some(root) = parse_json(&entry.json) {
            reader.visit(&root, &entry.name, &mut products);
        }
    }
    products.descriptions.sort_by_key(|product| {
        (product.offer.price.is_none(), product.offer.availability.is_none())
    });
    products
}

fn find_property<'v>(object: &'v Value, keys: &[&str]) -> &'v Value {
    keys.iter().map(|key| &object[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// Lists an array, or the nodes of a GraphQL connection.
fn list_nodes(value: &Value) -> impl Iterator<Item = &Value> {
    let items = [value, &value["nodes"], &value["edges"]].into_iter().find_map(Value::as_array);
    items
        .into_iter()
        .flatten()
        .map(|item| item.get("node").unwrap_or(item))
        .filter(|item| item.is_object())
}

struct EmbeddedReader<'r, 'p, 'a> {
    page: &'r Page<'p, 'a>,
    /// Every displayed amount, sorted.
    displayed: Vec<Amount>,
}

impl EmbeddedReader<'_, '_, '_> {
    /// The recursion is bounded by `serde_json`'s nesting limit.
    fn visit(&self, value: &Value, key: &str, products: &mut EmbeddedProducts) {
        let lowercase_key = key.to_ascii_lowercase();
        if ["recommend", "related", "similar", "upsell", "crosssell", "cart", "recent"]
            .iter()
            .any(|part| lowercase_key.contains(part))
        {
            return;
        }
        match value {
            Value::Object(members) => {
                if products.descriptions.len() < MAX_DESCRIPTION_COUNT
                    && self.is_main_product(value, key)
                {
                    let product = self.read_product(value);
                    if product.offer.price.is_some() || product.offer.sku.is_some() {
                        return products.descriptions.push(product);
                    }
                }
                members.iter().for_each(|(key, member)| self.visit(member, key, products));
            }
            Value::Array(items) => {
                let is_priced = |item: &Value| {
                    !find_property(item, PRICE_KEYS).is_null()
                        && find_property(item, NAME_KEYS).is_string()
                };
                if items.len() > products.listed.len()
                    && list_nodes(value)
                        .take(MIN_LISTING_LENGTH)
                        .filter(|item| is_priced(item))
                        .count()
                        == MIN_LISTING_LENGTH
                {
                    let is_complete = |product: &Product| {
                        product.offer.price.is_some()
                            && product
                                .offer
                                .url
                                .as_ref()
                                .is_some_and(|url| !self.page.is_own_url(url))
                    };
                    let listed: Vec<_> = list_nodes(value)
                        .map(|item| self.read_product(item))
                        .filter(is_complete)
                        .collect();
                    if listed.len() > products.listed.len() {
                        products.listed = listed;
                    }
                }
                items.iter().for_each(|item| self.visit(item, key, products));
            }
            _ => {}
        }
    }

    fn is_main_product(&self, object: &Value, key: &str) -> bool {
        if find_property(object, PRICE_KEYS).is_null()
            && find_property(object, &["variants", "sku"]).is_null()
        {
            return false;
        }
        match find_property(object, NAME_KEYS).as_str() {
            Some(name) => self.page.is_title(name),
            // Shopify's analytics object names only the variants.
            None => {
                key == "product"
                    && object["variants"][0]["name"]
                        .as_str()
                        .is_some_and(|name| self.page.match_title(name) > 0)
            }
        }
    }

    fn read_product(&self, object: &Value) -> Product {
        let images = as_slice(find_property(
            object,
            &["images", "image", "featuredImage", "featured_image", "imageUrl"],
        ));
        let mut product = Product {
            name: get_text(find_property(object, NAME_KEYS)),
            offer: self.read_offer(object),
            brand: get_property(
                find_property(object, &["brand", "brandName", "vendor"]),
                "name",
                &[],
            ),
            images: images
                .iter()
                .filter_map(|image| {
                    self.read_url(image)
                        .or_else(|| self.read_url(find_property(image, &["url", "src"])))
                })
                .collect(),
            ..Product::default()
        };
        product.set_variants(
            list_nodes(&object["variants"])
                .map(|variant| self.read_variant(variant, &object["options"]))
                .collect(),
        );
        product
    }

    /// `option_names` is the product's `options`, which name Shopify's `option1` to `option3`.
    fn read_variant(&self, object: &Value, option_names: &Value) -> Variant {
        let numbered = (0..3).filter_map(|index| {
            let name =
                get_property(&option_names[index], "name", &[]).filter(|name| name.len() <= 100)?;
            Some((name, get_text(&object[format!("option{}", index + 1)])?))
        });
        let selected = list_nodes(&object["selectedOptions"])
            .filter_map(|option| get_text(&option["name"]).zip(get_text(&option["value"])));
        let attributes =
            object["attributes"].as_object().into_iter().flatten().filter_map(|(key, value)| {
                Some((
                    key.strip_prefix("attribute_")?.trim_start_matches("pa_").to_owned(),
                    get_text(value)?,
                ))
            });
        Variant {
            name: get_text(find_property(object, NAME_KEYS)),
            offer: self.read_offer(object),
            options: numbered.chain(selected).chain(attributes).collect(),
        }
    }

    fn read_offer(&self, object: &Value) -> Offer {
        // Shopify's Liquid and Ajax objects give hundredths in every currency.
        let is_in_hundredths =
            ["compare_at_price", "public_title"].iter().any(|key| object.get(key).is_some());
        let is_in_units = object.get("display_price").is_some();
        let exponent = if is_in_hundredths { Some(-2) } else { is_in_units.then_some(0) };
        let price = PRICE_KEYS.iter().find_map(|key| self.read_price(&object[key], exponent, 0));
        let is_available = find_property(object, AVAILABILITY_KEYS).as_bool();
        let mut offer = Offer {
            price: price.as_ref().map(|(amount, _)| *amount),
            currency: price.and_then(|(_, currency)| currency).or_else(|| read_currency(object)),
            regular_price: self
                .read_price(find_property(object, REGULAR_PRICE_KEYS), exponent, 0)
                .map(|(amount, _)| amount),
            sku: get_text(&object["sku"]).and_then(|sku| parse_sku(&sku)),
            gtin: get_text(find_property(object, &["gtin", "barcode", "ean", "upc"]))
                .and_then(|gtin| parse_gtin(&gtin)),
            availability: is_available.map(|is_available| {
                if is_available { Availability::InStock } else { Availability::OutOfStock }
            }),
            url: self.read_url(find_property(
                object,
                &["url", "productUrl", "canonicalUrl", "pdpUrl", "onlineStoreUrl", "href", "link"],
            )),
        };
        offer.validate_regular_price();
        offer
    }

    /// An integer may be in major or minor units. It is read only if `exponent` gives the unit, or
    /// the page displays exactly one of the two readings.
    fn read_price(
        &self,
        value: &Value,
        exponent: Option<i32>,
        depth: usize,
    ) -> Option<(Amount, Option<String>)> {
        if value.is_object() && depth < MAX_PRICE_DEPTH {
            let minor_unit_exponent =
                -i32::from(u8::try_from(value["fractionDigits"].as_u64().unwrap_or(2)).ok()?);
            let (amount, currency) = self
                .read_price(&value["centAmount"], Some(minor_unit_exponent), depth + 1)
                .or_else(|| {
                    AMOUNT_KEYS
                        .iter()
                        .find_map(|key| self.read_price(&value[key], exponent, depth + 1))
                })?;
            return Some((amount, currency.or_else(|| read_currency(value))));
        }
        let text = get_text(value).filter(|_| !value.is_array())?;
        let amount =
            Amount::parse_declared(&text, self.page.currency.as_deref().unwrap_or_default())?;
        if !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some((amount, None));
        }
        if let Some(exponent) = exponent {
            return Some((amount.shift_decimal_point(exponent)?, None));
        }
        let readings = [Some(amount), amount.shift_decimal_point(-2)];
        let mut displayed = readings
            .into_iter()
            .flatten()
            .filter(|reading| self.displayed.binary_search(reading).is_ok());
        displayed.next().filter(|_| displayed.next().is_none()).map(|amount| (amount, None))
    }

    fn read_url(&self, value: &Value) -> Option<String> {
        resolve_url(
            self.page.html,
            value.as_str().filter(|link| link.starts_with("http") || link.starts_with('/'))?,
        )
    }
}

fn read_currency(object: &Value) -> Option<String> {
    parse_code(find_property(object, &["currencyCode", "currency", "currency_code"]).as_str()?)
}
