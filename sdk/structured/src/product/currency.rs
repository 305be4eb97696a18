//! Currency symbols, and the ISO 4217 codes that they stand for.

use std::sync::LazyLock;

use crate::locale::Locale;
use crate::text::{ends_with_phrase, starts_with_phrase};

/// Codes that are recognized in text. Codes that are also common words, such as ALL, are omitted.
const CODES: &str = "AED AMD ARS AUD AZN BAM BDT BGN BHD BRL BYN CAD CHF CLP CNY COP CRC CZK DKK DOP DZD \
    EGP EUR GBP GEL GHS GTQ HKD HRK HUF IDR ILS INR IQD IRR ISK JOD JPY KES KRW KWD KZT LKR MAD MDL MKD \
    MXN MYR NGN NOK NPR NZD OMR PEN PHP PKR PLN PYG QAR RON RSD RUB SAR SEK SGD THB TND TRY TWD TZS UAH \
    UGX USD UYU UZS VND XAF XOF ZAR";

/// `symbol=candidates`. A candidate is a code, optionally followed by `:` and the country codes
/// that select it.
const SYMBOLS: &str = "€=EUR Euro=EUR euro=EUR euros=EUR Eur=EUR £=GBP,EGP:eg E£=EGP US$=USD U$S=USD A$=AUD \
    AU$=AUD C$=CAD CA$=CAD CDN$=CAD NZ$=NZD HK$=HKD S$=SGD NT$=TWD MX$=MXN R$=BRL RD$=DOP \
    $=USD:us,CAD:ca,AUD:au,NZD:nz,MXN:mx,ARS:ar,CLP:cl,COP:co,SGD:sg,HKD:hk,TWD:tw,UYU:uy \
    ¥=JPY:jp:ja,CNY:cn:zh ￥=JPY:jp:ja,CNY:cn:zh 円=JPY 元=TWD:tw,HKD:hk,CNY:cn ₩=KRW 원=KRW ₹=INR \
    Rs=INR:in,PKR:pk,LKR:lk,NPR:np Rs.=INR:in,PKR:pk,LKR:lk,NPR:np ₨=PKR:pk,INR:in,LKR:lk,NPR:np \
    kr=SEK:se:sv,NOK:no:nb:nn,DKK:dk:da,ISK:is kr.=DKK:dk:da,ISK:is,NOK:no:nb,SEK:se:sv \
    Kr=SEK:se:sv,NOK:no:nb:nn,DKK:dk:da :-=SEK:se:sv ₽=RUB руб=RUB,BYN:by р.=RUB,BYN:by ₴=UAH грн=UAH ₸=KZT тг=KZT \
    zł=PLN Kč=CZK Ft=HUF lei=RON,MDL:md Lei=RON,MDL:md лв=BGN kn=HRK дин=RSD din=RSD ₺=TRY TL=TRY \
    Fr.=CHF ₪=ILS ש\"ח=ILS ש״ח=ILS ฿=THB บาท=THB ₫=VND đ=VND VNĐ=VND Rp=IDR Rp.=IDR RM=MYR ₱=PHP ₦=NGN ৳=BDT \
    ₾=GEL ₼=AZN ֏=AMD ₡=CRC ₲=PYG KSh=KES S/=PEN S/.=PEN R=ZAR:za ر.س=SAR ريال=SAR:sa,QAR:qa,OMR:om \
    د.إ=AED درهم=AED:ae,MAD:ma د.ك=KWD KD=KWD ج.م=EGP جنيه=EGP ر.ق=QAR DT=TND:tn DH=MAD:ma";

/// A currency as written in text.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Symbol {
    pub text: &'static str,
    candidates: &'static str,
}

static BY_FIRST_BYTE: LazyLock<Vec<Symbol>> = LazyLock::new(|| sort_symbols(get_first_byte));
static BY_LAST_BYTE: LazyLock<Vec<Symbol>> = LazyLock::new(|| sort_symbols(get_last_byte));

type ByteKey = fn(&str) -> Option<u8>;

fn get_first_byte(text: &str) -> Option<u8> {
    text.bytes().next()
}

fn get_last_byte(text: &str) -> Option<u8> {
    text.bytes().next_back()
}

/// Sorts all symbols by `key`, and then longest first, since `US$` must be tried before `$`.
fn sort_symbols(key: ByteKey) -> Vec<Symbol> {
    let codes = CODES.split(' ').map(|code| (code, code));
    let entries = codes.chain(SYMBOLS.split(' ').filter_map(|entry| entry.split_once('=')));
    let mut symbols: Vec<_> =
        entries.map(|(text, candidates)| Symbol { text, candidates }).collect();
    symbols.sort_by_key(|symbol| (key(symbol.text), std::cmp::Reverse(symbol.text.len())));
    symbols
}

fn find_symbol(
    sorted: &[Symbol],
    key: ByteKey,
    text: &str,
    is_match: fn(&str, &str) -> bool,
) -> Option<Symbol> {
    let byte = key(text);
    let start = sorted.partition_point(|symbol| key(symbol.text) < byte);
    let mut candidates = sorted[start..].iter().take_while(|symbol| key(symbol.text) == byte);
    candidates.find(|symbol| is_match(text, symbol.text)).copied()
}

impl Symbol {
    /// Returns the symbol that `text` starts with.
    pub fn match_start(text: &str) -> Option<Self> {
        find_symbol(&BY_FIRST_BYTE, get_first_byte, text, starts_with_phrase)
    }

    /// Returns the symbol that `text` ends with.
    pub fn match_end(text: &str) -> Option<Self> {
        find_symbol(&BY_LAST_BYTE, get_last_byte, text, ends_with_phrase)
    }

    /// Whether the symbol is itself an ISO code.
    pub fn is_code(self) -> bool {
        self.text == self.candidates
    }

    /// Whether the text means a currency only in its own country, as `R` does.
    pub fn is_local(self) -> bool {
        self.candidates.contains(':') && !self.candidates.contains(',')
    }

    /// Returns the ISO code. A symbol that several currencies share is resolved by the currency that
    /// the page declares, then by its domain, its region and its language.
    pub fn resolve_code(self, declared: Option<&str>, locale: &Locale) -> Option<&'static str> {
        let candidates = || self.candidates.split(',');
        let by_country = |country: &str| {
            candidates().find(|candidate| candidate.split(':').skip(1).any(|code| code == country))
        };
        // Generic use of `.co` is common, and the language codes `ar` and `ca` are not countries.
        let domain = Some(&locale.top_level_domain)
            .filter(|domain| *domain != "co" || locale.language == "es");
        let language = Some(&locale.language).filter(|_| self.text != "$");
        // Many currencies that the table lacks are written with `$`.
        let is_unlisted_dollar =
            self.text == "$" && declared.is_some_and(|code| !self.candidates.contains(code));
        let selected = candidates()
            .find(|candidate| Some(&candidate[..3]) == declared)
            .or_else(|| {
                [domain, Some(&locale.region), language]
                    .into_iter()
                    .flatten()
                    .find_map(|code| by_country(code))
            })
            .or_else(|| candidates().find(|candidate| !candidate.contains(':')))?;
        (!is_unlisted_dollar).then(|| &selected[..3])
    }
}

/// Normalizes a declared currency: a three-letter code in any case, or an unambiguous symbol.
pub(crate) fn parse_code(value: &str) -> Option<String> {
    let value = value.trim();
    if value.len() == 3
        && value.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !value.eq_ignore_ascii_case("lei")
    {
        return Some(value.to_ascii_uppercase().replace("RUR", "RUB"));
    }
    Symbol::match_start(value)?.resolve_code(None, &Locale::default()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_symbols_need_evidence() {
        let resolve = |text, declared, domain: &str| {
            let locale = Locale { top_level_domain: domain.to_owned(), ..Locale::default() };
            Symbol::match_end(text)?.resolve_code(declared, &locale)
        };
        assert_eq!(resolve("from $", None, "com"), None);
        assert_eq!(resolve("from $", None, "ca"), Some("CAD"));
        assert_eq!(resolve("from $", Some("AUD"), "ca"), Some("AUD"));
        assert_eq!(resolve("from US$", Some("AUD"), "ca"), Some("USD"));
        assert_eq!(resolve("kr", None, "no"), Some("NOK"));
        assert_eq!(resolve("AMATEUR", None, "com"), None);
    }
}
