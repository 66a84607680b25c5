//! A detector's header as TIFF tags, and back.

use isokern::cbf::Header;
use isokern::reduce::Number;
use isokern::valid::Detector;
use tiff::tags::Tag;
use tiff_reader::Ifd;

/// The items of a header that is only a detector's free text.
const MINIMAL: [&str; 4] = [
    "_array_data.header_convention",
    "_array_data.header_contents",
    "_array_data.data",
    "_array_intensities.undefined_value",
];

/// A tag's text, or nothing: odd metadata does not block the pixels.
pub fn text(page: &Ifd, tag: Tag) -> &str {
    let text = page.tag(tag.to_u16()).and_then(|tag| tag.value.as_str());
    text.unwrap_or_default().trim_end_matches('\0')
}

/// The value that GDAL's tag gives to pixels without data.
pub fn no_data(page: &Ifd) -> Option<Number> {
    text(page, Tag::GdalNodata).trim().parse().ok()
}

pub fn from_tags(page: &Ifd) -> Header {
    let description = text(page, Tag::ImageDescription);
    let header = match description.starts_with("###CBF") {
        true => Header::from_bytes(description),
        false => of_detector(page, description).unwrap_or_default(),
    };
    match no_data(page) {
        Some(value) => header.with_undefined_value(value),
        None => header,
    }
}

/// A Pilatus describes a TIFF in the same words as a CBF file, but names itself in other tags.
fn of_detector(page: &Ifd, description: &str) -> Option<Header> {
    let is_storable = |line: &&str| Header::from_contents(line).is_ok();
    let lines: Vec<_> = description.lines().filter(is_storable).collect();
    let contents = lines.join("\n");
    let described = Header::from_contents(&contents).ok()?;
    if described.detector().is_some() {
        return Some(described);
    }
    let name = match [Tag::Model, Tag::Software].map(|tag| text(page, tag)) {
        [model, _] if Detector::named(model).is_some() => model.trim(),
        [_, software] if software.contains("TVX TIFF") => "PILATUS",
        _ => return None,
    };
    Header::from_contents(&format!("# Detector: {name}\n{contents}")).ok()
}

/// The tags from which [`from_tags`] gives the header back, but for characters beyond ASCII.
pub fn to_tags(header: &Header) -> Vec<(Tag, String)> {
    let detector = header.detector();
    let is_minimal = header.items().all(|(tag, _)| MINIMAL.contains(&&*tag));
    let description = match header.text() {
        _ if is_minimal && detector.is_some() => header.contents(),
        text if text.starts_with("###CBF") => Some(text),
        text if text.is_empty() => None,
        text => Some(format!("###CBF: VERSION 1.5\r\n{text}").into()),
    };
    let no_data = header.undefined_value().map(|value| value.to_string());
    let tags = [
        (Tag::ImageDescription, description.map(String::from)),
        (Tag::Model, detector),
        (Tag::GdalNodata, no_data),
    ];
    let ascii = |text: String| text.replace(|char: char| !char.is_ascii() || char == '\0', "?");
    (tags.into_iter())
        .filter_map(|(tag, text)| Some((tag, ascii(text?))))
        .collect()
}
