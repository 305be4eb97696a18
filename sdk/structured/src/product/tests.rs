use serde_json::{Value, json};

use super::*;

const URL: &str = "https://shop.example/p/lamp";
const ORDER_BUTTON: &str = "<button>Add to cart</button>";

fn read_page(source: &str, url: &str) -> Value {
    let html = Html::parse(source).with_url(url);
    match read_product_page(&html, &View::visible(&html), &mut Vec::new()) {
        ProductPage::Product(product) => json!(product),
        ProductPage::Listing(products) => json!(products),
        ProductPage::None => Value::Null,
    }
}

/// Returns the price, currency and regular price of a page with `markup` under its headline.
fn read_prices(markup: &str) -> Value {
    let product = read_page(&format!("<h1>Lamp</h1><div>{markup}</div>{ORDER_BUTTON}"), URL);
    json!([product["price"], product["currency"], product["regular_price"]])
}

fn build_json_ld(entity: Value) -> String {
    format!("<script type=application/ld+json>{entity}</script>")
}

fn build_card(name: &str, price_markup: &str) -> String {
    format!(
        "<li><a href=/p/{name}><img src=/{name}.jpg></a><h3>{name}</h3><p class=price>{price_markup}</p></li>"
    )
}

#[test]
fn reads_the_notations_of_many_locales() {
    for (markup, price, currency) in [
        ("1.299,00&nbsp;€", "1299.00", "EUR"),
        ("1&#8239;299,5 zł", "1299.50", "PLN"),
        ("CHF 1'299.–", "1299", "CHF"),
        ("R$ 1.049,90", "1049.90", "BRL"),
        ("₹1,29,900", "129900", "INR"),
        ("12,800円（税込）", "12800", "JPY"),
        ("1.5万円", "15000", "JPY"),
        ("١٢٥ ر.س", "125", "SAR"),
        ("19€99", "19.99", "EUR"),
        ("19<sup>€99</sup>", "19.99", "EUR"),
        ("<span>£</span><span>19</span><sup>99</sup>", "19.99", "GBP"),
        ("<span>19</span><span>,99</span> <span>€</span>", "19.99", "EUR"),
        ("$18.50 CAD", "18.50", "CAD"),
        ("<span>Size 3</span><span>£18</span>", "18", "GBP"),
    ] {
        assert_eq!(read_prices(markup), json!([price, currency, null]), "{markup}");
    }
}

#[test]
fn an_ambiguous_symbol_gives_no_currency() {
    assert_eq!(read_prices("$18.50"), json!(["18.50", null, null]));
}

#[test]
fn a_former_price_is_the_regular_price() {
    for markup in [
        "<del>£50</del> <ins>£40</ins>",
        "<b>£40</b> <span style='text-decoration: line-through'>£50</span>",
        "<p>Was £50</p><p>Now £40</p>",
        "<span class=oldPrice>£50</span><span class=price>£40</span>",
        "<p>Regular price £50</p><p>Sale price £40</p><p>Save £10</p>",
    ] {
        assert_eq!(read_prices(markup), json!(["40", "GBP", "50"]), "{markup}");
    }
    assert_eq!(read_prices("<s class=price>£50</s>")[0], Value::Null);
}

#[test]
fn other_amounts_are_never_the_price() {
    let cards = format!("<ul>{}{}</ul>", build_card("Bulb", "£3"), build_card("Shade", "£9"));
    for markup in [
        "<p class=price>Shipping: £3</p>",
        "<p class=price>£3 delivery</p>",
        "<p class=shipping-price>£3</p>",
        "<p class=price>4 payments of £10</p>",
        "<p class=price>12 x £4</p>",
        "<p class=price>£4/month</p>",
        "<p class=price>£8 / kg</p>",
        "<p class=price>£5 off</p>",
        "<p class=price>Free returns over £30</p>",
        "<div class=related-products><p class=price>£3</p></div>",
        &cards,
    ] {
        assert_eq!(
            read_prices(&format!("{markup}<p>£40</p>")),
            json!(["40", "GBP", null]),
            "{markup}"
        );
        assert_eq!(read_prices(markup)[0], Value::Null, "{markup}");
    }
}

#[test]
fn a_price_without_tax_is_not_a_reduction() {
    let markup = "<p class=regular-price>£120</p><p class=price>Ex VAT: £100</p>";
    assert_eq!(read_prices(markup), json!(["120", "GBP", null]));
}

#[test]
fn the_displayed_price_corrects_the_declared_one() {
    let declared = build_json_ld(
        json!({"@type": "Product", "name": "Lamp", "offers": {"price": 50, "priceCurrency": "GBP"}}),
    );
    assert_eq!(read_prices(&declared), json!(["50", "GBP", null]));
    assert_eq!(read_prices(&format!("{declared}<s>£50</s><b>£40</b>")), json!(["40", "GBP", "50"]));
    assert_eq!(
        read_prices(&format!("{declared}<p class=price>58 €</p>")),
        json!(["58", "EUR", null])
    );
    assert_eq!(read_prices(&format!("{declared}<s>£50</s>"))[0], Value::Null);
}

#[test]
fn a_related_product_in_json_ld_is_not_the_main_one() {
    let entities = json!([
        {"@type": "Product", "name": "Lamp shade", "url": "/p/shade", "sku": "S1", "offers": {"price": 9}},
        {"@type": "Product", "name": "Brass lamp", "offers": {"price": 40}},
    ]);
    let product = read_page(&format!("{}<h1>Brass lamp</h1>", build_json_ld(entities)), URL);
    assert_eq!((&product["price"], &product["sku"]), (&json!("40"), &Value::Null));
}

#[test]
fn the_url_selects_a_variant() {
    let source = build_json_ld(json!({"@type": "Product", "name": "Lamp", "offers": [
        {"sku": "L1", "price": 40, "url": "?variant=1", "availability": "InStock"},
        {"sku": "L2", "price": 60, "url": "?variant=2", "availability": "https://schema.org/SoldOut"},
    ]}));
    let read_fields =
        |url| ["price", "sku", "availability"].map(|key| read_page(&source, url)[key].clone());
    assert_eq!(json!(read_fields(URL)), json!(["40", null, "InStock"]));
    assert_eq!(
        json!(read_fields("https://shop.example/p/lamp?variant=2")),
        json!(["60", "L2", "OutOfStock"])
    );
}

#[test]
fn an_integer_in_state_needs_a_known_unit() {
    let read_price = |state: Value, markup: &str| {
        read_page(
            &format!(
                "<script type=application/json>{state}</script><h1>Lamp</h1>{markup}{ORDER_BUTTON}"
            ),
            URL,
        )["price"]
            .clone()
    };
    assert_eq!(read_price(json!({"name": "Lamp", "price": 4000}), ""), Value::Null);
    assert_eq!(read_price(json!({"name": "Lamp", "price": {"centAmount": 4000}}), ""), "40.00");
    assert_eq!(
        read_price(json!({"title": "Lamp", "price": 4000, "compare_at_price": null}), ""),
        "40.00"
    );
    assert_eq!(read_price(json!({"name": "Shade", "price": "9.50"}), ""), Value::Null);
}

#[test]
fn reads_availability_from_the_page() {
    for (markup, expected) in [
        ("<span class=badge>Sold out</span><button>Add to cart</button>", json!("InStock")),
        ("<p>Out of stock</p><button disabled>Add to cart</button>", json!("OutOfStock")),
        ("<p>Nicht auf Lager</p>", json!("OutOfStock")),
        ("<select><option>Sold out</select>", Value::Null),
    ] {
        let product = read_page(&format!("<h1>Lamp</h1><p>SKU: L-100</p>{markup}"), URL);
        assert_eq!(
            (&product["availability"], &product["sku"]),
            (&expected, &json!("L-100")),
            "{markup}"
        );
    }
}

#[test]
fn a_category_that_declares_itself_a_product_is_a_listing() {
    let declared = build_json_ld(
        json!({"@type": "Product", "name": "Lamps", "offers": {"@type": "AggregateOffer", "lowPrice": 3}}),
    );
    let source = format!(
        "{declared}<h1>Lamps</h1><ul>{}{}</ul>",
        build_card("Bulb", "£3"),
        build_card("Shade", "£9")
    );
    let products = read_page(&source, URL);
    assert_eq!(
        (&products[1]["name"], &products[1]["url"]),
        (&json!("Shade"), &json!("https://shop.example/p/Shade"))
    );
}

#[test]
fn a_badge_is_not_the_name_of_a_card() {
    let cards = [build_card("Bulb", "£3"), build_card("Shade", "£9")]
        .concat()
        .replace("<h3>", "<h4>Clearance</h4><h3>");
    assert_eq!(read_page(&format!("<h1>Lamps</h1><ul>{cards}</ul>"), URL)[0]["name"], "Bulb");
}

#[test]
fn an_article_with_prices_has_no_product() {
    let cards = format!("<ul>{}{}</ul>", build_card("Bulb", "£3"), build_card("Shade", "£9"));
    let source = format!(
        "{}<h1>Lamps</h1><p>£40</p>{cards}",
        build_json_ld(json!({"@type": "NewsArticle"}))
    );
    assert_eq!(read_page(&source, URL), Value::Null);
}

#[test]
fn a_page_past_the_limits_has_warnings() {
    let source = "<p itemprop=a>£1".repeat(MAX_PRICE_COUNT.max(MAX_ELEMENT_COUNT) + 1);
    let (html, mut warnings) = (Html::parse(&source), Vec::new());
    read_product_page(&html, &View::all(&html), &mut warnings);
    assert!(warnings[0].contains("prices") && warnings[1].contains("microdata"), "{warnings:?}");
}

#[test]
fn finds_the_elements_of_the_main_prices() {
    let source = format!(
        "<header><p class=price>£1</p></header><h1>Lamp</h1><p class=price><del id=old>£50</del><b id=new><i>£</i>40</b></p><ul>{}{}</ul>",
        build_card("Bulb", "£40"),
        build_card("Shade", "£9")
    );
    let html = Html::parse(&source).with_url(URL);
    let nodes = find_price_nodes(&html, &View::visible(&html));
    assert_eq!(
        [nodes.price, nodes.regular_price].map(|node| node?.attr("id")),
        [Some("new"), Some("old")]
    );
    assert!(!has_product_markup(&Html::parse(
        "<h1>Tides</h1><p>The almanac that we used costs £12 a year."
    )));
}
