//! Month names, in the grammatical form that each language uses in a date.

/// A language code and its twelve months. A language's own names are tried first, since
/// abbreviations collide: `mar` is November in Finnish, and `listopada` is October in Croatian.
const MONTH_NAMES: &[(&str, &str)] = &[
    ("en", "january,february,march,april,may,june,july,august,september,october,november,december"),
    ("de", "januar,februar,märz,april,mai,juni,juli,august,september,oktober,november,dezember"),
    ("de", "jänner,feber,mrz,,,,,,,,,"),
    ("de", ",,maerz,,,,,,,,,"),
    ("fr", "janvier,février,mars,avril,mai,juin,juillet,août,septembre,octobre,novembre,décembre"),
    ("fr", ",fevrier,,,,,,aout,,,,decembre"),
    (
        "es",
        "enero,febrero,marzo,abril,mayo,junio,julio,agosto,septiembre,octubre,noviembre,diciembre",
    ),
    (
        "pt",
        "janeiro,fevereiro,março,abril,maio,junho,julho,agosto,setembro,outubro,novembro,dezembro",
    ),
    (
        "it",
        "gennaio,febbraio,marzo,aprile,maggio,giugno,luglio,agosto,settembre,ottobre,novembre,dicembre",
    ),
    ("ca", "gener,febrer,març,abril,maig,juny,juliol,agost,setembre,octubre,novembre,desembre"),
    (
        "nl",
        "januari,februari,maart,april,mei,juni,juli,augustus,september,oktober,november,december",
    ),
    ("nl", ",,mrt,,,,,,,,,"),
    ("sv", "januari,februari,mars,april,maj,juni,juli,augusti,september,oktober,november,december"),
    ("da", "januar,februar,marts,april,maj,juni,juli,august,september,oktober,november,desember"),
    (
        "pl",
        "stycznia,lutego,marca,kwietnia,maja,czerwca,lipca,sierpnia,września,października,listopada,grudnia",
    ),
    (
        "pl",
        "styczeń,luty,marzec,kwiecień,maj,czerwiec,lipiec,sierpień,wrzesień,październik,listopad,grudzień",
    ),
    ("cs", "ledna,února,března,dubna,května,června,července,srpna,září,října,listopadu,prosince"),
    (
        "sk",
        "januára,februára,marca,apríla,mája,júna,júla,augusta,septembra,októbra,novembra,decembra",
    ),
    (
        "hr",
        "siječnja,veljače,ožujka,travnja,svibnja,lipnja,srpnja,kolovoza,rujna,listopada,studenoga,prosinca",
    ),
    (
        "ro",
        "ianuarie,februarie,martie,aprilie,mai,iunie,iulie,august,septembrie,octombrie,noiembrie,decembrie",
    ),
    (
        "hu",
        "január,február,március,április,május,június,július,augusztus,szeptember,október,november,december",
    ),
    (
        "fi",
        "tammikuuta,helmikuuta,maaliskuuta,huhtikuuta,toukokuuta,kesäkuuta,heinäkuuta,elokuuta,syyskuuta,lokakuuta,marraskuuta,joulukuuta",
    ),
    ("tr", "ocak,şubat,mart,nisan,mayıs,haziran,temmuz,ağustos,eylül,ekim,kasım,aralık"),
    (
        "id",
        "januari,februari,maret,april,mei,juni,juli,agustus,september,oktober,november,desember",
    ),
    ("ru", "января,февраля,марта,апреля,мая,июня,июля,августа,сентября,октября,ноября,декабря"),
    ("ru", "январь,февраль,март,апрель,май,июнь,июль,август,сентябрь,октябрь,ноябрь,декабрь"),
    (
        "uk",
        "січня,лютого,березня,квітня,травня,червня,липня,серпня,вересня,жовтня,листопада,грудня",
    ),
    ("bg", "януари,февруари,март,април,май,юни,юли,август,септември,октомври,ноември,декември"),
    (
        "el",
        "ιανουαρίου,φεβρουαρίου,μαρτίου,απριλίου,μαΐου,ιουνίου,ιουλίου,αυγούστου,σεπτεμβρίου,οκτωβρίου,νοεμβρίου,δεκεμβρίου",
    ),
    ("ar", "يناير,فبراير,مارس,أبريل,مايو,يونيو,يوليو,أغسطس,سبتمبر,أكتوبر,نوفمبر,ديسمبر"),
    ("he", "בינואר,בפברואר,במרץ,באפריל,במאי,ביוני,ביולי,באוגוסט,בספטמבר,באוקטובר,בנובמבר,בדצמבר"),
    ("hi", "जनवरी,फ़रवरी,मार्च,अप्रैल,मई,जून,जुलाई,अगस्त,सितंबर,अक्टूबर,नवंबर,दिसंबर"),
    ("hi", ",फरवरी,,,,,,,सितम्बर,अक्तूबर,नवम्बर,दिसम्बर"),
    (
        "th",
        "มกราคม,กุมภาพันธ์,มีนาคม,เมษายน,พฤษภาคม,มิถุนายน,กรกฎาคม,สิงหาคม,กันยายน,ตุลาคม,พฤศจิกายน,ธันวาคม",
    ),
];

/// Returns the number, from 1, of the month that `word` names or abbreviates.
pub(super) fn parse_month(word: &str, language: &str) -> Option<u32> {
    if word.len() < 3 {
        return None;
    }
    let word = word.to_lowercase();
    let is_abbreviation = word.chars().count() <= 5;
    let own_names = MONTH_NAMES.iter().filter(|(code, _)| *code == language);
    own_names.chain(MONTH_NAMES).filter(|(_, names)| names.contains(&word)).find_map(
        |(_, names)| {
            let index = names
                .split(',')
                .position(|name| name == word || (is_abbreviation && name.starts_with(&word)))?;
            Some(index as u32 + 1)
        },
    )
}
